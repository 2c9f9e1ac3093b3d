//! Makes the buffers and scalars that a [`Call`] describes.

use crate::values::noise;
use crate::{Call, Coverage, Layout};
use sylvite::{Arg, Buffer, Error, Extent, Parameter, Queries, Result, Scalar, Signature, View};
use sylvite_lang::BufferDecl;

/// A call that needs a larger buffer is skipped, since the interpreter would take too long.
const MOST_ELEMENTS: i64 = 60_000;

/// A buffer's contents before the call.
pub(crate) struct Array {
    pub contents: Buffer,
    pub layout: Layout,
}

pub(crate) struct Arguments {
    /// One for each parameter; `None` for an input.
    scalars: Vec<Option<Scalar>>,
    pub inputs: Vec<Array>,
    pub outputs: Vec<Array>,
    /// Whether an input is smaller than the bounds query asks for.
    pub is_short: bool,
}

fn filled(call: &Call, decl: &BufferDecl, axes: &[Extent], layout: Layout) -> Result<Array> {
    let axis = |position| axes.get(position).map_or((0, 1), |axis: &Extent| (axis.min, axis.extent));
    let (mins, extents): (Vec<_>, Vec<_>) = (0..decl.axes.len()).map(axis).unzip();
    if extents.iter().fold(1i64, |size, &extent| size.saturating_mul(extent.into())) > MOST_ELEMENTS {
        return Err(Error::new("a buffer would be too large to interpret"));
    }
    let mut contents = Buffer::zeros(decl.element, &extents)?.with_mins(&mins)?;
    let mut view = contents.view_mut();
    for point in view.view().points() {
        view.set_word(&point, noise(call.data, &decl.name, &point, decl.element));
    }
    Ok(Array { contents, layout })
}

fn outputs(call: &Call, signature: &Signature) -> Result<Vec<Array>> {
    let mut arrays = Vec::new();
    for (position, values) in signature.outputs.chunk_by(|a, b| a.name == b.name).enumerate() {
        let plan = call.buffer(&format!("out{position}")).or(call.buffer("out0"));
        let Some((Coverage::Given(axes), layout)) = plan.map(|plan| (&plan.coverage, plan.layout)) else {
            return Err(Error::new("the call gives no box for `out0`"));
        };
        for decl in values {
            arrays.push(filled(call, decl, axes, layout)?);
        }
    }
    Ok(arrays)
}

impl Arguments {
    /// An error says why there is no such call.
    pub fn new(call: &Call, signature: &Signature, queries: &Queries) -> Result<Arguments> {
        let scalar = |parameter: &Parameter| {
            let Parameter::Scalar(decl) = parameter else { return None };
            let given = call.scalars.iter().find(|(name, _)| **name == *decl.name).map(|(_, value)| *value as u64);
            let word = given.unwrap_or_else(|| noise(call.data, &decl.name, &[], decl.element));
            Some(Scalar::from_word(decl.element, word))
        };
        let (scalars, outputs) = (signature.parameters.iter().map(scalar).collect(), outputs(call, signature)?);
        let mut arguments = Arguments { scalars, inputs: Vec::new(), outputs, is_short: false };

        let plan = |decl: &BufferDecl| {
            call.buffer(&decl.name).map_or((&Coverage::Fitted, Layout::Planar), |plan| (&plan.coverage, plan.layout))
        };
        let given = |decl| match plan(decl) {
            (Coverage::Given(axes), layout) => filled(call, decl, axes, layout).map(Some),
            _ => Ok(None),
        };
        let given = signature.inputs().map(given).collect::<Result<Vec<_>>>()?;
        let known = given.iter().map(|array| array.as_ref().map_or(Arg::Default, |it| Arg::Buffer(it.contents.view())));
        let extents = |array: &Array| -> Vec<Extent> {
            array.contents.dims().iter().map(|dim| Extent { min: dim.min, extent: dim.extent }).collect()
        };
        let boxes: Vec<_> = arguments.outputs.iter().map(extents).collect();
        let needs = queries.inputs_needed(arguments.merge(known), &Vec::from_iter(boxes.iter().map(Vec::as_slice)))?;

        for ((decl, given), mut needed) in signature.inputs().zip(given).zip(needs) {
            let (coverage, layout) = plan(decl);
            if *coverage == Coverage::Short && !needed.is_empty() && needed.iter().all(|axis| axis.extent > 0) {
                let axis = (call.data / 2) as usize % needed.len();
                needed[axis].min += (call.data % 2) as i32;
                needed[axis].extent -= 1;
                arguments.is_short = true;
            }
            arguments.inputs.push(given.map_or_else(|| filled(call, decl, &needed, layout), Ok)?);
        }
        Ok(arguments)
    }

    fn merge<'a>(&self, mut inputs: impl Iterator<Item = Arg<'a>>) -> Vec<Arg<'a>> {
        self.scalars.iter().filter_map(|scalar| scalar.map(Arg::Scalar).or_else(|| inputs.next())).collect()
    }

    /// The arguments in order, with these views for the inputs.
    pub fn with_inputs<'a>(&self, inputs: impl Iterator<Item = View<'a>>) -> Vec<Arg<'a>> {
        self.merge(inputs.map(Arg::Buffer))
    }

    /// The arguments in order, with planar inputs.
    pub fn plain(&self) -> Vec<Arg<'_>> {
        self.with_inputs(self.inputs.iter().map(|input| input.contents.view()))
    }

    /// Planar outputs, as they are before the call.
    pub fn fresh_outputs(&self) -> Vec<Buffer> {
        self.outputs.iter().map(|output| output.contents.clone()).collect()
    }
}
