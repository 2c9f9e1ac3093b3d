//! What a call must provide, from interval analysis of the algorithm as written.

use super::footprint::Footprints;
use super::lift::{Fit, Lifter};
use super::values::{Bindings, Values};
use super::{Coverage, Coverages, Inference, Region, Span};
use crate::graph::{FuncId, Graph};
use crate::{Failure, Program, Template, Variant};
use rustc_hash::{FxHashMap, FxHashSet};
use sylvite_ir::{ExprId, Interval, Ir, Range, Type, VarId};
use sylvite_lang::{BufferDecl, Snapshot};
use sylvite_runtime::{Error, Result};

/// The regions of the algorithm before any schedule.
pub(crate) struct AsWritten {
    pub footprints: Footprints,
    pub coverages: Coverages,
    /// The functions and inputs that are read at computed places.
    pub gathered: FxHashSet<FuncId>,
}

/// The answer to a bounds query, as expressions of the argument variables.
pub struct Needs {
    /// Holds the expressions.
    pub ir: Ir,
    /// A bool: whether the variant's assumptions hold. If not, the careful variant has the answer.
    pub applies: ExprId,
    /// For each input in order: a bool that says whether any of it is read, and the first and last coordinate that
    /// is read along each axis.
    pub inputs: Vec<(ExprId, Vec<[ExprId; 2]>)>,
}

/// Which part of each input the outputs need.
pub fn needs(snapshot: &Snapshot, variant: &Variant) -> Result<Needs> {
    let (mut program, mut graph) = (Program::new(snapshot, variant), Graph::new(snapshot));
    crate::effects::skip_undefined(&mut graph, &program.ir);
    let coverages = require(&mut graph, &mut program)?.coverages;
    let need = |decl: &BufferDecl| match coverages.get(&graph.owners[&decl.array]) {
        Some(coverage) => {
            (coverage.required.live, coverage.required.spans.iter().map(|span| [span.lo, span.hi]).collect())
        }
        None => (program.ir.bool(false), vec![[program.ir.index(0); 2]; decl.axes.len()]),
    };
    let assumptions = program.checks.iter().filter(|check| matches!(check.failure, Failure::Assumption));
    let applies = program.ir.all(assumptions.map(|check| check.holds));
    Ok(Needs { applies, inputs: program.signature.inputs().map(need).collect(), ir: program.ir })
}

impl Program {
    /// The box that a caller's buffer covers, whether or not it is empty.
    pub(crate) fn buffer_region(&self, decl: &BufferDecl) -> Region {
        Region::new(
            &self.ir,
            decl.axes.iter().map(|axis| Span::sized(&self.ir, self.shape(axis.min), self.shape(axis.extent))),
        )
    }

    /// The box that an output must fill.
    pub(crate) fn output_region(&mut self, buffer: usize) -> Region {
        let mut region = self.buffer_region(&self.signature.outputs[buffer]);
        // A call with nothing to fill does not run at all, so only one output among several can be empty.
        if self.signature.outputs.iter().any(|other| other.name != self.signature.outputs[buffer].name) {
            let live = self.ir.all(region.spans.iter().map(|span| self.ir.le(span.lo, span.hi)));
            if self.variant.careful { region.live = live } else { self.check(live, Failure::Assumption) }
        }
        region
    }
}

/// Adds the checks at entry, and lifts each definition's coordinates to indices on the way.
pub(crate) fn require(graph: &mut Graph, program: &mut Program) -> Result<AsWritten> {
    let footprints = Footprints::new(Values::new(graph, &program.ir), program.variant.careful);
    let (nothing, mut coverages, mut gathered) = (Coverages::default(), Coverages::default(), FxHashSet::default());
    let mut inference = Inference::new(&footprints, &nothing);
    inference.readers = Some(Vec::new());
    for &output in &graph.outputs {
        let region = program.output_region(graph.funcs[output].output.expect("an output has a buffer"));
        inference.demand(graph, &program.ir, output, region, 0);
    }
    let mut indices = FxHashMap::default();
    while let Some(ready) = inference.ready(graph, &program.ir) {
        let id = ready.func;
        let mut coverage = Coverage::of(ready.required);
        let old_vars = graph.funcs[id].vars.clone();
        graph.funcs[id].vars = old_vars.iter().map(|&var| index_var(&program.ir, &mut indices, var)).collect();
        for stage in (0..graph.funcs[id].stages.len()).rev() {
            lift_stage(graph, program, &footprints, &mut indices, (id, stage), &old_vars, &coverage.stages[0]);
            inference.cover_stage(graph, &program.ir, id, stage, &mut coverage);
        }
        check_output(graph, program, id, &coverage);
        gathered.extend(ready.irregular.then_some(id));
        coverages.insert(id, coverage.into());
    }
    for (reader, stage, input, region) in inference.readers.take().into_iter().flatten() {
        check_read(graph, program, (reader, stage), input, &region)?;
    }
    Ok(AsWritten { footprints, coverages, gathered })
}

fn index_var(ir: &Ir, indices: &mut FxHashMap<VarId, VarId>, var: VarId) -> VarId {
    *indices.entry(var).or_insert_with(|| ir.new_var(ir.var_info(var).name, Type::INDEX, Range::of(Type::I32)))
}

fn lift_stage(
    graph: &mut Graph,
    program: &mut Program,
    footprints: &Footprints,
    indices: &mut FxHashMap<VarId, VarId>,
    (id, index): (FuncId, usize),
    old_vars: &[VarId],
    region: &Region,
) {
    let (ir, careful, values) = (&program.ir, program.variant.careful, &footprints.values);
    let func = &mut graph.funcs[id];
    let stage = &func.stages[index];
    let limits: Vec<_> = stage.domain.iter().flat_map(|axis| [axis.min, axis.extent]).collect();
    let (mut lifter, limit_fits) =
        Lifter::new(Bindings { ir, values, vars: Default::default() }, &[], &limits, &[], careful);
    let mut simplify = ir.simplifier();
    let limits: Vec<_> = limits.iter().map(|&e| ir.cast(Type::INDEX, simplify(lifter.value(e)))).collect();
    let domain: Vec<_> = limits.chunks(2).map(|limit| Span::sized(ir, limit[0], limit[1])).collect();
    let nonempty = ir.all(domain.iter().map(|span| ir.le(span.lo, span.hi)));
    let live = if careful || ir.as_bool(nonempty).is_some() { ir.and(region.live, nonempty) } else { region.live };

    let counters: Vec<_> = old_vars.iter().copied().chain(stage.domain.iter().map(|axis| axis.var)).collect();
    let spans = region.spans.iter().chain(&domain);
    let mut vars: Vec<_> = counters
        .iter()
        .zip(spans)
        .map(|(&var, span)| (var, Interval::between(ir, Type::I32, span.lo, span.hi)))
        .collect();
    vars.reverse();
    let renamed: Vec<_> = counters.iter().map(|&var| (var, index_var(ir, indices, var))).collect();
    let (mut lifter, fits) =
        Lifter::new(Bindings { ir, values, vars: vars.into() }, &renamed, &func.exprs(index), &stage.at, careful);
    func.map_stage(index, |e| lifter.value(e));
    let stage = &mut func.stages[index];
    stage.at.iter_mut().for_each(|at| *at = ir.cast(Type::INDEX, *at));
    for (axis, limit) in stage.domain.iter_mut().zip(limits.chunks(2)) {
        (axis.var, axis.min, axis.extent) = (indices[&axis.var], limit[0], limit[1]);
    }

    let text = format!("a coordinate in `{}` could reach ", func.name);
    let template = Template::new([&text, ", which does not fit i32"], &func.stages[index].location);
    let template = template.help("clamp the coordinate, or take a remainder of it");
    drop(simplify);
    check_fits(program, region.live, limit_fits, &template);
    if !careful && program.ir.as_bool(nonempty).is_none() {
        program.check(nonempty, Failure::Assumption);
    }
    let whole_domain = domain.into_iter().map(|results| Fit { results, required: true });
    check_fits(program, live, whole_domain.chain(fits), &template);
}

fn check_fits(program: &mut Program, live: ExprId, fits: impl IntoIterator<Item = Fit>, template: &Template) {
    for Fit { results, required } in fits {
        let ir = &program.ir;
        let ends = [
            (ir.le(ir.index(i32::MIN.into()), results.lo), results.lo),
            (ir.le(results.hi, ir.index(i32::MAX.into())), results.hi),
        ];
        for (holds, end) in ends {
            let failure = if required { Failure::Refusal(template.clone(), vec![end]) } else { Failure::Assumption };
            program.check_bound(live, holds, failure);
        }
    }
}

/// An output's updates and other consumers must stay inside its buffer. Where they do not, the careful variant
/// computes it elsewhere, unless it is updated in place.
fn check_output(graph: &Graph, program: &mut Program, id: FuncId, coverage: &Coverage) {
    let func = &graph.funcs[id];
    let Some(buffer) = func.output else { return };
    let covered = program.buffer_region(&program.signature.outputs[buffer]);
    for ((name, &has), &needs) in func.axes.iter().zip(&covered.spans).zip(&coverage.storage.spans) {
        let pieces = [
            &format!("`{}` is used at {name} in ", func.name),
            "..=",
            &format!(", but its buffer covers {name} in "),
            "..=",
            "",
        ];
        let template = Template::new(pieces, &func.location).help("pass a larger output");
        let refusal = Failure::Refusal(template, vec![needs.lo, needs.hi, has.lo, has.hi]);
        let ir = &program.ir;
        let holds = ir.or(ir.not(coverage.storage.live), has.contains(ir, needs));
        program.check(holds, if program.variant.careful { refusal } else { Failure::Assumption });
    }
}

fn check_read(
    graph: &Graph,
    program: &mut Program,
    (reader, stage): (FuncId, usize),
    input: FuncId,
    region: &Region,
) -> Result<()> {
    let signature = program.signature.clone();
    let (reader, name) = (&graph.funcs[reader], &graph.funcs[input].name);
    let decl = signature.inputs().find(|decl| decl.name == *name).expect("an input is in the signature");
    let location = &reader.stages[stage].location;
    for ((axis, &has), &needs) in decl.axes.iter().zip(&program.buffer_region(decl).spans).zip(&region.spans) {
        let (ir, axis) = (&program.ir, &axis.name);
        if ir.as_bool(region.live) == Some(true) && ir.range(needs.extent(ir)).lo > i32::MAX.into() {
            return Err(Error::new(format!("`{}` reads `{name}` at an {axis} that has no bounds", reader.name))
                .at(location)
                .help(format!(
                    "clamp the coordinate, or give `{name}` a boundary condition, such as repeat_edge({name})"
                )));
        }
        let pieces = [
            &format!("`{}` reads `{name}` at {axis} = ", reader.name),
            &format!(", but `{name}` covers {axis} in "),
            "..=",
            "",
        ];
        let template = Template::new(pieces, location)
            .help(format!("give it a boundary condition, such as repeat_edge({name}), or shrink the output"));
        for (holds, end) in [(ir.le(has.lo, needs.lo), needs.lo), (ir.le(needs.hi, has.hi), needs.hi)] {
            let holds = program.ir.or(program.ir.not(region.live), holds);
            program.check(holds, Failure::Refusal(template.clone(), vec![end, has.lo, has.hi]));
        }
    }
    Ok(())
}
