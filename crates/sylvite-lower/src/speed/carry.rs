//! Computes a value that a stencil needs at several nearby offsets once, and shifts it into place.
//!
//! Each iteration computes one vector of it and keeps that for the next, so every tap is a shuffle of two registers.

use super::written_arrays;
use crate::Program;
use crate::vectorize::{shuffle, small_stride};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use sylvite_ir::{
    Allocation, ArrayId, Block, ExprId, ExprMap, Ir, Linear, Loop, LoopKind, Memory, Op, Stmt, StorageDim, Target,
    VectorStore, all_exprs, any_stmt, map_exprs,
};
use sylvite_runtime::Result;

/// A larger body has too many values alive to keep more in registers.
const LARGEST_BODY: usize = 1000;

pub(crate) fn carry_taps(program: &mut Program) -> Result<()> {
    let buffers: Vec<_> = program.signature.buffers().map(|decl| decl.array).collect();
    program.report.carried_taps += in_block(&program.ir, program.variant.target, &buffers, &mut program.body);
    Ok(())
}

fn in_block(ir: &Ir, target: Target, buffers: &[ArrayId], block: &mut Block) -> usize {
    let mut count = 0;
    for stmt in block {
        count += stmt.blocks_mut().map(|inner| in_block(ir, target, buffers, inner)).sum::<usize>();
        let is_other = |stmt: &Stmt| !matches!(stmt, Stmt::StoreVector(_) | Stmt::Produce { .. });
        if let Stmt::For(looped) = stmt
            && looped.kind == LoopKind::Serial
            && ir.range(looped.extent).hi > 2
            && !any_stmt(&looped.body, &is_other)
        {
            let families = Taps::new(ir, looped).map(|mut taps| taps.choose(target, buffers)).unwrap_or_default();
            count += families.len();
            if !families.is_empty() {
                *stmt = carry(ir, looped, families);
            }
        }
    }
    count
}

/// What is known of a value that is computed, lane by lane, from loads that advance by one vector an iteration.
#[derive(Clone, Copy)]
struct Stream {
    /// How many lanes along its first load starts.
    offset: i64,
    height: u32,
    /// Roughly how many instructions it takes.
    cost: u32,
}

/// The distance between the lanes of an unmasked load, if it is a small constant.
fn stride_of(ir: &Ir, e: ExprId) -> Option<i64> {
    match (ir.op(e), &ir.args(e)[..]) {
        (Op::LoadVector(_), [_]) => Some(1),
        (Op::Gather(_), &[_, offsets]) => small_stride(ir, offsets),
        _ => None,
    }
}

/// One value at several offsets.
struct Family {
    /// In order of offset, the last no more than a vector after the first.
    members: Vec<(i64, ExprId)>,
    /// The offset that each iteration computes, and the value there.
    newest: (i64, ExprId),
}

struct Taps<'a> {
    ir: &'a Ir,
    roots: Vec<ExprId>,
    nodes: Vec<ExprId>,
    streams: ExprMap<Stream>,
    /// For each distance, what expressions become when their loads move that far.
    moved: FxHashMap<i64, ExprMap<ExprId>>,
}

impl<'a> Taps<'a> {
    fn new(ir: &'a Ir, looped: &Loop) -> Option<Self> {
        let (roots, written, counter) = (all_exprs(&looped.body), written_arrays(&looped.body), ir.var(looped.var));
        let nodes = ir.post_order(&roots, |e| ir.ty(e).is_vector());
        let stable =
            |e| ir.loads(&[e]).iter().all(|&load| ir.op(load).array().is_none_or(|array| !written.contains(&array)));
        let is_constant =
            |e| matches!(ir.op(e), Op::Const(_) | Op::Broadcast) && !ir.depends_on(e, looped.var) && stable(e);
        let mut streams = ExprMap::<Stream>::default();
        for &e in nodes.iter().filter(|_| nodes.len() <= LARGEST_BODY) {
            let stream = match (ir.op(e), &ir.args(e)[..]) {
                (_, args) if let Some(stride) = stride_of(ir, e).filter(|_| stable(e)) => {
                    let mut index = Linear::of(ir, args[0]);
                    let advances = index.take(counter) == stride * i64::from(ir.ty(e).lanes)
                        && !ir.depends_on(index.build(ir), looped.var);
                    advances.then_some(Stream {
                        offset: index.constant.div_euclid(stride),
                        height: 0,
                        cost: 2 * stride as u32 - 1,
                    })
                }
                (Op::Gather(_), &[base, offsets]) if stable(e) && !ir.depends_on(base, looped.var) => streams
                    .get(&offsets)
                    .map(|&of| Stream { height: of.height + 1, cost: of.cost.saturating_add(16), ..of }),
                (op, args)
                    if op.is_arithmetic() && args.iter().all(|&arg| streams.contains_key(&arg) || is_constant(arg)) =>
                {
                    let join = |a: Stream, b: Stream| Stream {
                        offset: a.offset.min(b.offset),
                        height: a.height.max(b.height),
                        cost: a.cost.saturating_add(b.cost),
                    };
                    let operands = args.iter().filter_map(|arg| streams.get(arg).copied()).reduce(join);
                    operands.map(|all| Stream { height: all.height + 1, cost: all.cost.saturating_add(1), ..all })
                }
                _ => None,
            };
            streams.extend(stream.map(|stream| (e, stream)));
        }
        (streams.len() > 1).then_some(Taps { ir, roots, nodes, streams, moved: FxHashMap::default() })
    }

    fn moved_by(&mut self, e: ExprId, distance: i64) -> ExprId {
        let (ir, streams) = (self.ir, &self.streams);
        ir.map(
            e,
            self.moved.entry(distance).or_default(),
            |e| streams.contains_key(&e),
            |e, args| {
                let base = stride_of(ir, e).map(|stride| ir.offset(args[0], distance * stride))?;
                Some(ir.raw(ir.op(e), ir.ty(e), &[&[base], &args[1..]].concat()))
            },
        )
    }

    /// The families worth carrying, largest values first. What only their members use is then not needed.
    fn choose(&mut self, target: Target, buffers: &[ArrayId]) -> Vec<Family> {
        let (ir, mut families) = (self.ir, Vec::new());
        let others = self.nodes.iter().filter(|e| !self.streams.contains_key(e));
        let mut needed: FxHashSet<ExprId> =
            others.flat_map(|&e| ir.args(e)).chain(self.roots.iter().copied()).collect();
        let mut by_height = BTreeMap::<u32, Vec<ExprId>>::new();
        self.nodes
            .iter()
            .filter(|e| self.streams.contains_key(e))
            .for_each(|&e| by_height.entry(self.streams[&e].height).or_default().push(e));
        // Half of the registers are left for everything else.
        let mut registers = if target.has_avx512() || !target.is_x86() { 16 } else { 6 };
        for level in by_height.into_values().rev() {
            let mut alike = BTreeMap::<ExprId, Vec<(i64, ExprId)>>::new();
            for e in level.into_iter().filter(|e| needed.contains(e)) {
                let offset = self.streams[&e].offset;
                alike.entry(self.moved_by(e, -offset)).or_default().push((offset, e));
            }
            for mut rest in alike.into_values() {
                rest.sort();
                while let Some(&(first, e)) = rest.first() {
                    let (ty, lanes) = (ir.ty(e), i64::from(ir.ty(e).lanes));
                    let members: Vec<_> =
                        rest.drain(..rest.partition_point(|member| member.0 < first + lanes)).collect();
                    let size = (ty.bytes() * usize::from(ty.lanes)).div_ceil(target.vector_bytes());
                    // A load that is not aligned costs two, if it is a whole cache line wide.
                    let splits_lines = ty.bytes() * usize::from(ty.lanes) == 64
                        && target.has_avx512()
                        && (ty.bits > 8 || target.has_permute(ty));
                    let pays = match members.len() {
                        _ if ty.is_bool() || size > registers => false,
                        1 => false,
                        count => self.streams[&e].cost >= 4 || (splits_lines && count >= 3),
                    };
                    if !pays {
                        needed.extend(members.iter().flat_map(|member| ir.args(member.1)));
                        continue;
                    }
                    registers -= size;
                    // Scratch memory is padded, so there the next whole vector can be read, which is often aligned.
                    let padded = ir.loads(&[e]).iter().all(|&load| {
                        matches!(ir.op(load), Op::LoadVector(array) if !buffers.contains(&array))
                            && ir.ty(load).bytes() * usize::from(ty.lanes) <= 128
                    });
                    let newest = if padded { first + lanes } else { members[members.len() - 1].0 };
                    families.push(Family { newest: (newest, self.moved_by(e, newest - first)), members });
                }
            }
        }
        families
    }
}

/// The loop with a register for each family, which the first iteration finds filled.
fn carry(ir: &Ir, looped: &mut Loop, families: Vec<Family>) -> Stmt {
    let (mut before, mut top, mut after, mut taps) = (Block::new(), Block::new(), Block::new(), ExprMap::default());
    for Family { members, newest } in families {
        let ((first, lowest), ty) = (members[0], ir.ty(newest.1));
        let (lanes, array) = (usize::from(ty.lanes), ir.new_array("carried", ty.scalar(), false));
        let keep = |value| {
            Stmt::StoreVector(VectorStore {
                array,
                base: ir.index(0),
                offsets: None,
                value,
                mask: None,
                streaming: None,
            })
        };
        // Where in the previous vector the value at an offset starts.
        let start = |offset: i64| lanes - (newest.0 - offset) as usize;
        let dims = vec![StorageDim { axis: 0, extent: ir.index(lanes as i64), folded: false, alignment: 1 }];
        let opening = ir.substitute(lowest, looped.var, looped.min);
        before.push(Stmt::Allocate(Allocation { array, dims, memory: Memory::Register }));
        before.push(keep(shuffle(ir, opening, opening, (0..lanes).map(|lane| lane.saturating_sub(start(first))))));
        after.push(Stmt::Free(array));

        let [previous, current] =
            ["previous", "current"].map(|name| ir.new_var(format!("{name}{}", array.index()), ty, ir.range(newest.1)));
        top.push(Stmt::Let { var: previous, value: ir.raw(Op::LoadVector(array), ty, &[ir.index(0)]) });
        top.extend([Stmt::Let { var: current, value: newest.1 }, keep(ir.var(current))]);
        let tap = |offset| {
            if offset == newest.0 {
                ir.var(current)
            } else {
                shuffle(ir, ir.var(previous), ir.var(current), start(offset)..start(offset) + lanes)
            }
        };
        taps.extend(members.into_iter().map(|(offset, member)| (member, tap(offset))));
    }
    map_exprs(&mut looped.body, |root| ir.map(root, &mut taps, |e| ir.ty(e).is_vector(), |_, _| None));
    let carrying = Stmt::For(Loop { body: [top, std::mem::take(&mut looped.body)].concat(), ..*looped });
    Stmt::when(ir.le(ir.index(1), looped.extent), [before, vec![carrying], after].concat())
}
