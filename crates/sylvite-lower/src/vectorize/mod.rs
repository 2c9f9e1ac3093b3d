//! Turns vectorized loops into vector statements.
//!
//! A partial vector and a condition that differs by lane become masks. A loop that needs something that the target
//! has no reasonable instruction for stays a scalar loop, which gives the same result.

mod affine;
mod deinterleave;
mod interleave;
mod memory;
mod widen;

pub(crate) use deinterleave::deinterleave;
pub(crate) use interleave::interleave;

use crate::{Program, Report};
use rustc_hash::{FxHashMap, FxHashSet};
use sylvite_ir::{ArrayId, Block, ExprId, Ir, LoopKind, Op, Stmt, Target};
use sylvite_runtime::Result;

/// What is known of an array that the pipeline allocates. Unlike a caller's buffer, it has padding after it.
#[derive(Clone, Copy)]
struct Scratch {
    /// How many parallel loops are outside its allocation.
    parallel_depth: usize,
    /// Whether it is small enough to end up in registers.
    tiny: bool,
    /// How many elements it has, if that is a constant.
    size: Option<i64>,
}

/// What surrounds a vectorized loop.
struct Context<'a> {
    ir: &'a Ir,
    target: Target,
    compact: &'a FxHashSet<ArrayId>,
    scratch: FxHashMap<ArrayId, Scratch>,
    parallel_depth: usize,
}

pub(crate) fn vectorize(program: &mut Program) -> Result<()> {
    let (ir, target, compact) = (&program.ir, program.variant.target, &program.compact);
    Context { ir, target, compact, scratch: FxHashMap::default(), parallel_depth: 0 }
        .block(&mut program.body, &mut program.report);
    Ok(())
}

impl Context<'_> {
    fn block(&mut self, block: &mut Block, report: &mut Report) {
        for mut stmt in std::mem::take(block) {
            let outer_depth = self.parallel_depth;
            match &mut stmt {
                Stmt::Allocate(allocation) => {
                    let bytes = self.ir.array_info(allocation.array).ty.bytes() as i64;
                    let size = self.ir.as_int(allocation.dims[0].extent);
                    let tiny = size.is_some_and(|size| size <= 32 * self.target.vector_bytes() as i64 / bytes);
                    self.scratch.insert(allocation.array, Scratch { parallel_depth: self.parallel_depth, tiny, size });
                }
                Stmt::Free(array) => _ = self.scratch.remove(array),
                Stmt::For(looped) if let LoopKind::Vectorized(lanes) = looped.kind => {
                    if let Some(vectors) = widen::widen(self, looped, lanes as u16) {
                        report.vectorized += 1;
                        block.extend(vectors);
                        continue;
                    }
                    report.scalarized += 1;
                    looped.kind = LoopKind::Serial;
                }
                Stmt::For(looped) if looped.kind == LoopKind::Parallel => self.parallel_depth += 1,
                _ => {}
            }
            stmt.blocks_mut().for_each(|inner| self.block(inner, report));
            self.parallel_depth = outer_depth;
            block.push(stmt);
        }
    }
}

/// A scalar in every lane; a vector as it is.
fn spread(ir: &Ir, e: ExprId, lanes: u16) -> ExprId {
    let ty = ir.ty(e);
    if ty.is_vector() { e } else { ir.make(Op::Broadcast, ty.with_lanes(lanes), &[e]) }
}

/// The given lanes of `a` and `b` laid end to end.
pub(crate) fn shuffle(ir: &Ir, a: ExprId, b: ExprId, lanes: impl IntoIterator<Item = usize>) -> ExprId {
    let lanes: Vec<u16> = lanes.into_iter().map(|lane| lane as u16).collect();
    if lanes.iter().copied().eq(0..ir.ty(a).lanes) {
        return a;
    }
    ir.raw(Op::Shuffle(ir.shuffle_id(&lanes)), ir.ty(a).with_lanes(lanes.len() as u16), &[a, b])
}

/// Elements further apart than this are gathered and scattered.
const LONGEST_STRIDE: i64 = 8;

/// The distance between neighbouring `offsets`, if it is one small constant.
pub(crate) fn small_stride(ir: &Ir, offsets: ExprId) -> Option<i64> {
    let [_, stride] = ir.operands(offsets, Op::Mul).filter(|&[lanes, _]| ir.op(lanes) == Op::Iota)?;
    ir.as_int(stride).filter(|stride| (2..=LONGEST_STRIDE).contains(stride))
}
