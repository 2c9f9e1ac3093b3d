//! Decides which box each output covers.

use super::constraints::Constraints;
use super::size::Size;
use super::wording::counted;
use sylvite::{Arg, Error, Extent, Queries, Result, Signature};
use sylvite_ir::VarId;
use sylvite_lang::{BufferDecl, Snapshot, Words};

/// All that decides the shapes of a pipeline's outputs, but for its arguments.
pub(super) struct ShapeRules<'a> {
    pub signature: &'a Signature,
    pub constraints: Constraints,
    /// None, one for all outputs, or one for each.
    sizes: &'a [Size],
}

/// The shapes of one call's buffers.
pub(super) struct Shapes {
    /// The values of the variables that constraints use.
    pub words: Words,
    pub outputs: Vec<Vec<Extent>>,
}

impl<'a> ShapeRules<'a> {
    pub fn new(snapshot: &'a Snapshot, sizes: &'a [Size]) -> Result<ShapeRules<'a>> {
        let signature = &snapshot.algorithm.signature;
        let outputs = &signature.outputs;
        if sizes.len() > 1 && sizes.len() != outputs.len() {
            let (given, wanted) = (sizes.len(), counted(outputs.len(), "output"));
            return Err(Error::new(format!("`--size` is given {given} times, but the pipeline has {wanted}"))
                .help("give it once, or once for each `-o`"));
        }
        for (position, size) in sizes.iter().enumerate() {
            let widest = || outputs.iter().max_by_key(|decl| decl.axes.len());
            let decl = if sizes.len() == 1 { widest() } else { outputs.get(position) };
            if let Some(decl) = decl.filter(|decl| decl.axes.len() < size.extents.len()) {
                let cause =
                    format!("`--size {size}` has more axes than `{}`, which has {}", decl.name, decl.axes.len());
                return Err(Error::new(cause).at(&decl.location));
            }
        }
        Ok(ShapeRules { signature, constraints: Constraints::new(snapshot), sizes })
    }

    /// Each axis of an output comes from `--size`, or else a constraint, or else the first input.
    pub fn shapes(&self, args: &[Arg]) -> Result<Shapes> {
        let mut words = self.signature.bind_inputs(args)?;
        let mut constrained: Vec<(VarId, VarId)> = Vec::new();
        for (position, decl) in self.signature.outputs.iter().enumerate() {
            let size = self.sizes.get(position).or(self.sizes.first());
            for (index, axis) in decl.axes.iter().enumerate() {
                let min = size.and_then(|size| size.mins.get(index));
                let extent = size.and_then(|size| size.extents.get(index));
                let model = self.signature.inputs().next().and_then(|input| input.axes.get(index));
                words[axis.extent.index()] = model.map_or(0, |model| words[model.extent.index()]);
                // The values of a tuple cover one box, so a constraint on any holds for all.
                let tuple = || self.signature.outputs.iter().filter(|d| d.name == decl.name).map(|d| &d.axes[index]);
                let min_rule = tuple().map(|axis| axis.min).find(|&var| self.constraints.has(var));
                let extent_rule = tuple().map(|axis| axis.extent).find(|&var| self.constraints.has(var));
                if extent.is_none() && extent_rule.is_none() && model.is_none() {
                    return Err(unknown_extent(decl, index));
                }
                for (var, given, rule) in [(axis.min, min, min_rule), (axis.extent, extent, extent_rule)] {
                    match given {
                        Some(given) => words[var.index()] = given.cast_unsigned().into(),
                        None => constrained.extend(rule.map(|rule| (var, rule))),
                    }
                }
            }
        }
        // One constraint may use the result of another, and each round settles at least one.
        for &(var, rule) in constrained.iter().cycle().take(constrained.len().pow(2)) {
            if let Some(value) = self.constraints.value(rule, &words) {
                words[var.index()] = value.cast_unsigned().into();
            }
        }
        let span = |axis: &sylvite_lang::Axis| Extent {
            min: words[axis.min.index()] as i32,
            extent: words[axis.extent.index()] as i32,
        };
        let outputs = self.signature.outputs.iter().map(|decl| decl.axes.iter().map(span).collect()).collect();
        Ok(Shapes { words, outputs })
    }

    /// The largest `--size` that the inputs are enough for, if they are not enough for `shapes`.
    pub fn size_that_fits(&self, queries: &Queries, args: &[Arg], shapes: &Shapes) -> Option<Size> {
        let whole = shapes.outputs.first().filter(|&first| shapes.outputs.iter().all(|other| other == first))?;
        let part = queries.largest_output(args.to_vec(), whole).ok()??;
        let trimmed: Vec<_> = (0..whole.len()).filter(|&axis| part[axis] != whole[axis]).collect();
        let is_free = |&axis: &usize| self.signature.outputs.iter().all(|d| !self.constraints.has(d.axes[axis].extent));
        (!trimmed.is_empty() && trimmed.iter().all(is_free)).then(|| Size::of_part(&part, whole))
    }
}

fn unknown_extent(decl: &BufferDecl, axis: usize) -> Error {
    let (name, axis) = (&decl.name, &decl.axes[axis].name);
    let example = [640, 480].into_iter().chain(std::iter::repeat(3)).take(decl.axes.len());
    let example = Size { extents: example.collect(), mins: Vec::new() };
    Error::new(format!("the extent of `{name}` along {axis} is unknown, since no input gives it"))
        .at(&decl.location)
        .help(format!(
            "pass a size such as `--size {example}`, or add `{name}.bound({axis}, 0, EXTENT)` to the schedule"
        ))
}
