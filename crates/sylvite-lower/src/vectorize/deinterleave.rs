//! Turns loads with a small stride into whole vectors and shuffles. The channels of a pixel share the same vectors.

use super::{shuffle, small_stride};
use crate::Program;
use rustc_hash::FxHashMap;
use sylvite_ir::{ArrayId, Block, ExprId, ExprMap, Flags, Ir, Linear, Op};
use sylvite_runtime::Result;

pub(crate) fn deinterleave(program: &mut Program) -> Result<()> {
    rewrite(&program.ir, &mut program.body);
    Ok(())
}

/// A load's array, its base less the constant, its stride and its number of lanes; and that constant.
fn strided(ir: &Ir, load: ExprId) -> Option<((ArrayId, ExprId, i64, u16), i64)> {
    let (Op::Gather(array), &[base, offsets]) = (ir.op(load), &ir.args(load)[..]) else { return None };
    let (stride, mut base) = (small_stride(ir, offsets)?, Linear::of(ir, base));
    let constant = std::mem::take(&mut base.constant);
    Some(((array, base.build(ir), stride, ir.ty(load).lanes), constant))
}

fn rewrite(ir: &Ir, block: &mut Block) {
    block.iter_mut().flat_map(|stmt| stmt.blocks_mut()).for_each(|inner| rewrite(ir, inner));
    // The statements of one block all run, so whatever lies between two of their loads can be read.
    let roots: Vec<_> = block.iter().flat_map(|stmt| stmt.exprs()).copied().collect();
    let mut constants = FxHashMap::<_, Vec<i64>>::default();
    ir.loads(&roots)
        .into_iter()
        .filter_map(|load| strided(ir, load))
        .for_each(|(kin, at)| constants.entry(kin).or_default().push(at));
    let mut done = ExprMap::default();
    for e in block.iter_mut().filter(|_| !constants.is_empty()).flat_map(|stmt| stmt.exprs_mut()) {
        *e = ir.map(
            *e,
            &mut done,
            |e| ir.has(e, Flags::LOAD),
            |load, args| {
                let ((kin @ (array, _, stride, lanes), own), ty) = (strided(ir, load)?, ir.ty(load));
                let least = *constants[&kin].iter().min()?;
                let channel = (own - least) % stride;
                let channels =
                    constants[&kin].iter().map(|at| at - (own - channel)).filter(|&at| at < stride).max()? + 1;
                let chunk = |start: usize| {
                    Some(ir.raw(Op::LoadVector(array), ty, &[ir.offset(args[0], start as i64 - channel)]))
                };
                let length = (i64::from(lanes) - 1) * stride + channels;
                pick(ir, lanes.into(), length as usize, |lane| lane * stride as usize + channel as usize, chunk)
            },
        );
    }
}

/// `count` lanes, each at its `position` among `length` consecutive elements. `chunk` loads `count` of those.
pub(super) fn pick(
    ir: &Ir,
    count: usize,
    length: usize,
    position: impl Fn(usize) -> usize,
    chunk: impl Fn(usize) -> Option<ExprId>,
) -> Option<ExprId> {
    let starts: Vec<_> = (0..length).step_by(count).map(|start| start.min(length - count)).collect();
    let within = |start: usize, lane: usize| position(lane).checked_sub(start).filter(|&at| at < count);
    let (first, second) = (starts[0], starts[starts.len().min(2) - 1]);
    let from_two = |lane| within(first, lane).or(within(second, lane).map(|at| count + at)).unwrap_or(0);
    let picked = shuffle(ir, chunk(first)?, chunk(second)?, (0..count).map(from_two));
    starts.iter().skip(2).try_fold(picked, |so_far, &start| {
        Some(shuffle(
            ir,
            so_far,
            chunk(start)?,
            (0..count).map(|lane| within(start, lane).map_or(lane, |at| count + at)),
        ))
    })
}
