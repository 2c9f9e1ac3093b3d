//! Turns `undef` and `require` into plain values, so that no schedule can change what they do.
//!
//! A schedule may compute points that no result depends on, and those must not fail. So a failed `require` is
//! data: each function downstream of one gets extra values, a code and the message's operands, and only an output
//! acts on them.

use crate::graph::{FuncId, Graph, new_arrays};
use crate::{Failure, HostSite, Program};
use rustc_hash::FxHashMap;
use sylvite_ir::{ExprId, ExprMap, Flags, Ir, MessageId, Op, Type};

/// Replaces each `undef` by 0, and records when each value's store is to be skipped.
pub(crate) fn skip_undefined(graph: &mut Graph, ir: &Ir) {
    for func in &mut graph.funcs {
        for index in 0..func.stages.len() {
            let mut undefined = ExprMap::<ExprId>::default();
            let when =
                |undefined: &ExprMap<ExprId>, e: ExprId| undefined.get(&e).copied().unwrap_or_else(|| ir.bool(false));
            for e in ir.post_order(&func.exprs(index), |e| ir.has(e, Flags::EFFECT)) {
                let args: Vec<_> = ir.args(e).iter().map(|&arg| when(&undefined, arg)).collect();
                let condition = match ir.op(e) {
                    Op::Undef => ir.bool(true),
                    Op::Select => ir.or(args[0], ir.select(ir.arg(e, 0), args[1], args[2])),
                    _ => args.into_iter().fold(ir.bool(false), |any, arg| ir.or(any, arg)),
                };
                undefined.extend((ir.as_bool(condition) != Some(false)).then_some((e, condition)));
            }
            if undefined.is_empty() {
                continue;
            }
            let stage = &mut func.stages[index];
            let nowhere = stage.at.iter().fold(ir.bool(false), |any, &at| ir.or(any, when(&undefined, at)));
            stage.skips = stage.values.iter().map(|&value| ir.or(nowhere, when(&undefined, value))).collect();
            stage.predicates.iter_mut().for_each(|p| *p = ir.and(*p, ir.not(when(&undefined, *p))));
            func.map_stage(index, replacing(ir, |e, _| (ir.op(e) == Op::Undef).then(|| ir.number(ir.ty(e), 0))));
        }
    }
}

/// A function that replaces some effects, and otherwise leaves expressions as they were written.
fn replacing(ir: &Ir, mut replace: impl FnMut(ExprId, &[ExprId]) -> Option<ExprId>) -> impl FnMut(ExprId) -> ExprId {
    let mut done = ExprMap::default();
    move |root| {
        let node = |e, args: &[ExprId]| replace(e, args).or_else(|| Some(ir.raw(ir.op(e), ir.ty(e), args)));
        ir.map(root, &mut done, |e| ir.has(e, Flags::EFFECT), node)
    }
}

/// Threads failed `require`s through to the outputs, and gives the outputs that need it storage of their own.
pub(crate) fn carry_failures(graph: &mut Graph, program: &mut Program) {
    let codes = number_requirements(graph, program);
    let ir = &program.ir;
    let width = codes.values().map(|&(_, operands)| operands + 1).max().unwrap_or(0);
    let mut read_inside = vec![false; graph.funcs.len()];
    graph.order.iter().flat_map(|&id| graph.callees(ir, id)).for_each(|callee| read_inside[callee] = true);
    for id in graph.order.clone() {
        if graph.funcs[id].external.is_some() {
            check_sources(graph, ir, id);
            continue;
        }
        let stages = 0..graph.funcs[id].stages.len();
        let can_fail = width > 0 && stages.clone().any(|stage| !failures(graph, ir, &codes, id, stage).is_empty());
        let func = &graph.funcs[id];
        // What a call leaves in an `undef` output is the caller's, so that one is always computed in place.
        let revisited =
            func.output.is_some() && (func.stages.len() > 1 || read_inside[id]) && func.stages[0].skips.is_empty();
        let copy = (revisited && (can_fail || program.variant.careful)).then(|| stage_output(graph, ir, id));
        if can_fail {
            carry(graph, ir, &codes, width, id);
            copy.into_iter().for_each(|copy| carry(graph, ir, &codes, width, copy));
        }
    }
    graph.sort(ir);
}

/// The code of each `require`, from 1, and how many operands its message has.
type Codes = FxHashMap<MessageId, (usize, usize)>;

/// A condition on the arguments alone is nearly always true, so the usual variant assumes it and pays nothing.
fn number_requirements(graph: &mut Graph, program: &mut Program) -> Codes {
    let (mut codes, mut table, mut assumed) = (Codes::default(), Vec::new(), Vec::new());
    let ir = &program.ir;
    for func in &mut graph.funcs {
        let name = func.name.clone();
        let mut number = replacing(ir, |e, args| {
            let Op::Require(message) = ir.op(e) else { return None };
            if ir.is_uniform(args[0]) && !program.variant.careful {
                assumed.push(args[0]);
                return Some(args[1]);
            }
            table.push((
                name.clone(),
                ir.message(message),
                args[2..].iter().map(|&arg| ir.ty(arg).element()).collect(),
            ));
            codes.insert(message, (table.len(), args.len() - 2));
            None
        });
        (0..func.stages.len()).for_each(|stage| func.map_stage(stage, &mut number));
    }
    assumed.into_iter().for_each(|condition| program.check(condition, Failure::Assumption));
    if !table.is_empty() {
        graph.require_site = Some(program.sites.len() as u32);
        program.sites.push(HostSite::Require(table));
    }
    codes
}

/// For each way in which a point of `stage` can fail, its code (0 if it does not) and its message's operands.
fn failures(graph: &Graph, ir: &Ir, codes: &Codes, id: FuncId, stage: usize) -> Vec<Vec<ExprId>> {
    let nodes = ir.post_order(&graph.funcs[id].exprs(stage), |e| ir.has(e, Flags::EFFECT) || ir.has(e, Flags::LOAD));
    let mut found = Vec::new();
    for e in nodes {
        let args = ir.args(e);
        if let Op::Require(message) = ir.op(e) {
            let code = ir.select(args[0], ir.number(Type::U32, 0), ir.number(Type::U32, codes[&message].0 as i64));
            let bits = |&arg: &ExprId| match ir.ty(arg) {
                Type::BOOL => ir.cast(Type::U64, arg),
                ty => ir.term(arg).reinterpret(ty.unsigned()).cast(Type::U64).id,
            };
            found.push([code].into_iter().chain(args[2..].iter().map(bits)).collect());
        } else if let Some(callee) =
            graph.callee(ir, e).map(|callee| &graph.funcs[callee]).filter(|f| f.failure_arrays > 0)
        {
            let carried = &callee.arrays[callee.arrays.len() - callee.failure_arrays..];
            found.push(carried.iter().map(|&array| ir.load(array, &args)).collect());
        }
    }
    // A function's own failure comes last, so that an associative update stays recognizably so.
    found.sort_by_key(|failure: &Vec<ExprId>| graph.callee(ir, failure[0]) == Some(id));
    let mut seen = rustc_hash::FxHashSet::default();
    found.retain(|failure| seen.insert(failure[0]));
    found
}

/// Gives a function its extra values. An output, or any function that `check_sources` made, fails instead.
fn carry(graph: &mut Graph, ir: &Ir, codes: &Codes, width: usize, id: FuncId) {
    let types = || [Type::U32].into_iter().chain(std::iter::repeat_n(Type::U64, width - 1));
    let func = &mut graph.funcs[id];
    let is_sink = func.output.is_some() || func.copy_of.is_some();
    if !is_sink {
        let arrays: Vec<_> = types().map(|ty| ir.new_array(format!("{}.failure", func.name), ty, false)).collect();
        graph.owners.extend(arrays.iter().map(|&array| (array, id)));
        func.arrays.extend(arrays);
        func.failure_arrays = width;
    }
    for index in 0..graph.funcs[id].stages.len() {
        let none: Vec<ExprId> = types().map(|ty| ir.number(ty, 0)).collect();
        let worst = failures(graph, ir, codes, id, index).into_iter().fold(none, |worst, next| {
            let keep = ir.lt(next[0], worst[0]);
            let operand = |position: usize| {
                ir.select(keep, worst[position], next.get(position).copied().unwrap_or(worst[position]))
            };
            [ir.max(worst[0], next[0])].into_iter().chain((1..width).map(operand)).collect()
        });
        let func = &mut graph.funcs[id];
        let count = func.stages[index].values.len();
        func.stages[index].values.extend(worst);
        func.map_stage(index, replacing(ir, |e, args| matches!(ir.op(e), Op::Require(_)).then(|| args[1])));
        let stage = &mut func.stages[index];
        if is_sink {
            let (failure, message) = (stage.values.split_off(count), *codes.keys().min().expect("something can fail"));
            let args = [&[ir.eq(failure[0], ir.number(Type::U32, 0)), stage.values[0]], &failure[..]].concat();
            stage.values[0] = ir.raw(Op::Require(message), ir.ty(stage.values[0]), &args);
        } else if !stage.skips.is_empty() {
            stage.skips.resize(count + width, ir.bool(false));
        }
    }
}

/// Foreign code cannot pass failures on, so it reads copies that fail wherever their source does.
fn check_sources(graph: &mut Graph, ir: &Ir, id: FuncId) {
    for source in graph.callees(ir, id) {
        let crate::graph::Func { name, vars, arrays, failure_arrays: width, .. } = graph.funcs[source].clone();
        if width > 0 {
            let values = &arrays[..arrays.len() - width];
            let checked = new_arrays(ir, &name, values);
            graph.funcs[id].redirect(ir, values, &checked);
            let copy = graph.add_copy(ir, &name, source, vars, checked);
            let message = sylvite_ir::Message { pieces: Vec::new(), location: graph.funcs[id].location.clone() };
            carry(graph, ir, &Codes::from_iter([(ir.new_message(message), (0, 0))]), width, copy);
        }
    }
}

/// Computes an output in scratch memory and copies it out, so that its updates and its other consumers can reach
/// beyond the caller's buffer. Returns the copy.
fn stage_output(graph: &mut Graph, ir: &Ir, id: FuncId) -> FuncId {
    let crate::graph::Func { name, vars, arrays: buffers, .. } = graph.funcs[id].clone();
    let scratch = new_arrays(ir, &name, &buffers);
    graph.funcs.iter_mut().for_each(|func| func.redirect(ir, &buffers, &scratch));
    graph.owners.extend(scratch.iter().map(|&array| (array, id)));
    graph.funcs[id].arrays = scratch;
    graph.funcs[id].schedule.is_staged_output = true;
    let copy = graph.add_copy(ir, &name, id, vars, buffers);
    graph.funcs[copy].output = graph.funcs[id].output.take();
    graph.outputs.iter_mut().filter(|output| **output == id).for_each(|output| *output = copy);
    copy
}
