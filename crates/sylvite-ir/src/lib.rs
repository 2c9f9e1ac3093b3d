//! Sylvite's expressions and statements, with their evaluator, simplifier and interval analysis.
//!
//! Expressions are a hash-consed DAG in an [`Ir`] arena: equal expressions have equal ids. Statements
//! ([`Stmt`]) are a tree over those ids. No walk over expressions recurses.

mod arena;
mod build;
pub mod eval;
mod interval;
mod linear;
pub mod math;
mod op;
mod print;
mod prove;
#[cfg(test)]
mod random;
mod range;
mod simplify;
mod stmt;
mod target;
mod term;
mod types;
mod verify;
mod walk;

pub use arena::{Args, ArrayId, ArrayInfo, ExprId, Flags, Ir, Message, MessageId, ShuffleId, VarId, VarInfo};
pub use interval::{Interval, Intervals, Scope};
pub use linear::Linear;
pub use op::{Combine, Op};
pub use print::{constant_text, print_block, print_expr};
pub use range::Range;
pub use stmt::{
    Allocation, Block, Loop, LoopKind, Memory, Partition, Stmt, StorageDim, Store, StoreMode, VectorStore, all_exprs,
    any_stmt, map_exprs, visit, visit_mut,
};
pub use target::{Isa, Os, Target};
pub use term::Term;
pub use types::{Kind, Type};
pub use verify::verify;
pub use walk::{ExprMap, Rewrite};
