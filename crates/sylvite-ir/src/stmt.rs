//! Statements: a structured tree over the arena's expressions.

use crate::{Args, ArrayId, Combine, ExprId, VarId};
use std::sync::Arc;

/// Statements that run in order. What one of them binds or allocates is in scope for the rest.
pub type Block = Vec<Stmt>;

/// One step of a lowered pipeline. An expression in it is evaluated when the step runs.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Stmt {
    /// A counted loop.
    For(Loop),
    /// Runs one of two blocks.
    If { condition: ExprId, then: Block, otherwise: Block },
    /// Keeps a value that later stores might otherwise change.
    Let { var: VarId, value: ExprId },
    /// Writes one element.
    Store(Store),
    /// Writes a vector of elements.
    StoreVector(VectorStore),
    /// Makes room for an array, until its `Free` later in the same block.
    Allocate(Allocation),
    /// Says which coordinates an allocated array's first element has for the rest of the block.
    /// Flattening removes it.
    Place { array: ArrayId, mins: Args },
    /// Ends an allocation.
    Free(ArrayId),
    /// Computes the function of that name; the rest of the enclosing block consumes it.
    Produce { name: Arc<str>, body: Block },
    /// Runs a block while holding the lock in the first element of an i32 array.
    Locked { lock: ArrayId, body: Block },
    /// Starts to bring an [`crate::Op::Address`] into the cache. It may be out of bounds.
    Prefetch(ExprId),
    /// Calls the host, which may read or write any array whose address it is given, and may end the pipeline.
    Host { site: u32, args: Vec<ExprId> },
}

/// Runs `body` for `var` from `min` up to but not including `min + extent`.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    /// An index variable.
    pub var: VarId,
    /// The first value.
    pub min: ExprId,
    /// How many iterations; none if it is not positive.
    pub extent: ExprId,
    /// How the iterations run.
    pub kind: LoopKind,
    /// Whether to split off the iterations in which every `likely` holds.
    pub partition: Partition,
    /// One iteration.
    pub body: Block,
}

/// How the iterations of a loop run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopKind {
    /// One after another.
    Serial,
    /// On several threads.
    Parallel,
    /// As this many copies of the body. The loop starts at 0, and its extent is no greater.
    Unrolled(u32),
    /// In this many lanes. The loop starts at 0, and its extent is at least 1 and no greater.
    Vectorized(u32),
}

/// Whether a loop gets a second copy of its body for the iterations that are clear of boundaries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Partition {
    /// If it is innermost, not counting vectorized and unrolled loops.
    #[default]
    Auto,
    /// Never.
    Never,
    /// Wherever it is.
    Always,
}

/// Writes `value` to the element of `array` at the coordinates `at`.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Store {
    pub array: ArrayId,
    pub at: Args,
    pub value: ExprId,
    pub mode: StoreMode,
}

/// How a store writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreMode {
    /// Replaces the element.
    Plain,
    /// Replaces it, and does not keep it in the cache if this condition on the arguments holds.
    Streaming(ExprId),
    /// Combines the element with the value. Lanes of one vector may share the element.
    Accumulate(Combine),
    /// Likewise, in one indivisible step, so that threads may share it too.
    Atomic(Combine),
}

/// Writes the lanes of `value` to a flattened array.
#[derive(Clone, Debug, PartialEq)]
pub struct VectorStore {
    /// The array.
    pub array: ArrayId,
    /// The index that offsets count from.
    pub base: ExprId,
    /// The offset of each lane; 0, 1, 2 and so on if absent. Of lanes with one offset, the last is kept.
    pub offsets: Option<ExprId>,
    /// The values.
    pub value: ExprId,
    /// Which lanes are written; all if absent.
    pub mask: Option<ExprId>,
    /// A bool that says whether to keep the elements out of the cache, if the vector is aligned.
    pub streaming: Option<ExprId>,
}

/// Room for an array.
#[derive(Clone, Debug, PartialEq)]
pub struct Allocation {
    /// The array.
    pub array: ArrayId,
    /// Its axes, innermost in memory first. A flattened array has one.
    pub dims: Vec<StorageDim>,
    /// Where it lives.
    pub memory: Memory,
}

/// One axis of an allocation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StorageDim {
    /// Which coordinate it holds.
    pub axis: usize,
    /// How many elements there is room for.
    pub extent: ExprId,
    /// Whether coordinates wrap round, so that each takes the place of the one `extent` before it.
    pub folded: bool,
    /// The extent is padded to a multiple of this.
    pub alignment: i64,
}

/// Where an allocation lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Memory {
    /// On the stack if its size is a small constant, and otherwise in scratch memory.
    #[default]
    Auto,
    /// In scratch memory.
    Heap,
    /// On the stack. Its size must have a constant bound.
    Stack,
    /// On the stack, and in registers where every index is a constant.
    Register,
}

impl Stmt {
    /// Runs `then` if `condition` holds.
    pub fn when(condition: ExprId, then: Block) -> Stmt {
        Stmt::If { condition, then, otherwise: Block::new() }
    }

    /// A plain store.
    pub fn store(array: ArrayId, at: &[ExprId], value: ExprId) -> Stmt {
        Stmt::Store(Store { array, at: Args::from_slice(at), value, mode: StoreMode::Plain })
    }

    /// A serial loop.
    pub fn serial(var: VarId, min: ExprId, extent: ExprId, body: Block) -> Stmt {
        Stmt::For(Loop { var, min, extent, kind: LoopKind::Serial, partition: Partition::Auto, body })
    }

    /// The array that this statement itself writes.
    pub fn written(&self) -> Option<ArrayId> {
        match self {
            Stmt::Store(Store { array, .. }) | Stmt::StoreVector(VectorStore { array, .. }) => Some(*array),
            _ => None,
        }
    }
}

/// Replaces every expression of every statement by what `f` makes of it.
pub fn map_exprs(block: &mut [Stmt], mut f: impl FnMut(ExprId) -> ExprId) {
    visit_mut(block, &mut |stmt| stmt.exprs_mut().into_iter().for_each(|e| *e = f(*e)));
}

/// Every expression of every statement.
pub fn all_exprs(block: &[Stmt]) -> Vec<ExprId> {
    let mut exprs = Vec::new();
    visit(block, &mut |stmt| exprs.extend(stmt.exprs()));
    exprs
}

/// Whether `wanted` accepts any statement, at any depth.
pub fn any_stmt(block: &[Stmt], wanted: &impl Fn(&Stmt) -> bool) -> bool {
    block.iter().any(|stmt| wanted(stmt) || stmt.blocks().any(|inner| any_stmt(inner, wanted)))
}

// One body serves shared and exclusive access.
macro_rules! accessors {
    ($blocks:ident, $exprs:ident, $visit:ident, $iter:ident $(, $mut:tt)?) => {
        impl Stmt {
            /// The blocks directly inside this statement.
            pub fn $blocks(&$($mut)? self) -> impl Iterator<Item = &$($mut)? Block> {
                let blocks = match self {
                    Stmt::For(Loop { body, .. }) | Stmt::Produce { body, .. } | Stmt::Locked { body, .. } => {
                        [Some(body), None]
                    }
                    Stmt::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
                    _ => [None, None],
                };
                blocks.into_iter().flatten()
            }

            /// The expressions of this statement, less those of its blocks.
            pub fn $exprs(&$($mut)? self) -> smallvec::SmallVec<[&$($mut)? ExprId; 6]> {
                match self {
                    Stmt::For(Loop { min, extent, .. }) => smallvec::smallvec![min, extent],
                    Stmt::If { condition: e, .. } | Stmt::Let { value: e, .. } | Stmt::Prefetch(e) => {
                        smallvec::smallvec![e]
                    }
                    Stmt::Store(Store { at, value, .. }) => at.$iter().chain([value]).collect(),
                    Stmt::StoreVector(VectorStore { base, offsets, value, mask, streaming, .. }) => {
                        [base, value].into_iter().chain(offsets).chain(mask).chain(streaming).collect()
                    }
                    Stmt::Allocate(allocation) => allocation.dims.$iter().map(|dim| &$($mut)? dim.extent).collect(),
                    Stmt::Place { mins, .. } => mins.$iter().collect(),
                    Stmt::Host { args, .. } => args.$iter().collect(),
                    Stmt::Free(_) | Stmt::Produce { .. } | Stmt::Locked { .. } => smallvec::SmallVec::new(),
                }
            }
        }

        /// Calls `f` on every statement, each before those inside it.
        pub fn $visit(block: &$($mut)? [Stmt], f: &mut impl FnMut(&$($mut)? Stmt)) {
            for stmt in block {
                f(stmt);
                stmt.$blocks().for_each(|inner| $visit(inner, f));
            }
        }
    };
}

accessors!(blocks, exprs, visit, iter);
accessors!(blocks_mut, exprs_mut, visit_mut, iter_mut, mut);
