//! The operations that expressions are made of. [`crate::eval::apply`] defines what each one computes.

use crate::math::MathFn;
use crate::{ArrayId, MessageId, ShuffleId, VarId};

/// What an expression node does. Operands have the node's own type unless stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Op {
    /// These bits, in every lane.
    Const(u64),
    /// A coordinate, loop counter, local value or argument of the pipeline.
    Var(VarId),
    /// The element at the operands' coordinates: a function's value, or a buffer's.
    Load(ArrayId),
    /// Where that element is in memory, as a u64.
    Address(ArrayId),

    /// Converts a value of any type. Integers wrap; floats saturate, and NaN gives 0.
    Cast,
    /// An index as an i32, which a check at entry has shown it to fit.
    Narrow,
    /// A float as an integer, toward zero. If that does not fit, any value.
    Truncate,
    /// The same bits as another type of the same width.
    Reinterpret,

    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a * b`
    Mul,
    /// `a / b`: Euclidean on integers, and 0 if `b` is.
    Div,
    /// The remainder of [`Op::Div`] on integers.
    Mod,
    /// `a * b + c` on f32 or f64, rounded once on a target that can.
    MulAdd,
    /// The lesser operand, ignoring a NaN, with -0 below +0.
    Min,
    /// The greater operand, likewise.
    Max,
    /// Flips a float's sign.
    Neg,
    /// Clears a float's sign, or gives a signed integer's magnitude as an unsigned one.
    Abs,
    /// `a + b`, held to the integer type's range.
    SaturatingAdd,
    /// `a - b`, held to the integer type's range.
    SaturatingSub,

    /// `a == b`, as a bool.
    Eq,
    /// `a < b`, as a bool.
    Lt,
    /// `a <= b`, as a bool.
    Le,
    /// `if a { b } else { c }` for a bool `a`. Both arms are evaluated.
    Select,

    /// Flips every bit of an integer or bool.
    Not,
    /// `a & b`
    And,
    /// `a | b`
    Or,
    /// `a ^ b`
    Xor,
    /// `a << b`, where `b` is unsigned and as wide as `a`. The width or more gives 0.
    Shl,
    /// `a >> b`, likewise. A signed `a` keeps its sign.
    Shr,
    /// How many bits are set.
    Popcount,
    /// How many of the highest bits are clear.
    LeadingZeros,
    /// How many of the lowest bits are clear.
    TrailingZeros,

    /// The correctly rounded square root.
    Sqrt,
    /// Rounds a float down to a whole number.
    Floor,
    /// Rounds up.
    Ceil,
    /// Rounds to the nearest, ties to even.
    Round,
    /// Rounds toward zero.
    Trunc,
    /// A function of the math library, on f32 or f64.
    Math(MathFn),

    /// Its operand. Marks the usual outcome of the `min`, `max`, `select` or `if` around it.
    Likely,
    /// `a`, which the user promises is between `b` and `c`.
    Promise,
    /// A value whose store is skipped.
    Undef,
    /// `b`. Unless the bool `a` holds, a call whose result depends on it fails; the other operands fill the message.
    Require(MessageId),
    /// `b`. If the bool `a` holds, prints the message, filled with the other operands.
    Print(MessageId),

    /// A scalar in every lane.
    Broadcast,
    /// 0, 1, 2 and so on, across the lanes.
    Iota,
    /// A mask of the lanes whose number is less than the index `a`, which is from 0 to the number of lanes.
    FirstLanes,
    /// Fixed lanes of two equally long vectors laid end to end.
    Shuffle(ShuffleId),
    /// The lanes of `a` and `b`, laid end to end, that the unsigned `c` picks. It is taken modulo their number.
    Permute,
    /// Consecutive elements from the index `a`. An optional mask `b` says which lanes may be read.
    LoadVector(ArrayId),
    /// The elements at the index `a` plus each lane of `b`. An optional mask `c` says which lanes may be read.
    /// Without one, the result may have a multiple of the lanes of `b`: each then starts a run of elements.
    Gather(ArrayId),
    /// For two vectors of i16 with twice its lanes, the i32 sum of the products of each neighbouring pair.
    PairProducts,
    /// Combines the lanes of a vector, in any order.
    Reduce(Combine),
}

/// An operation that is associative and commutative (on floats, but for rounding).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs)]
pub enum Combine {
    Add,
    Mul,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl Combine {
    /// The operation on two operands.
    pub fn op(self) -> Op {
        match self {
            Combine::Add => Op::Add,
            Combine::Mul => Op::Mul,
            Combine::Min => Op::Min,
            Combine::Max => Op::Max,
            Combine::And => Op::And,
            Combine::Or => Op::Or,
            Combine::Xor => Op::Xor,
        }
    }
}

impl Op {
    /// This operation as a [`Combine`], if it is one.
    pub fn combine(self) -> Option<Combine> {
        use Combine::*;
        [Add, Mul, Min, Max, And, Or, Xor].into_iter().find(|combine| combine.op() == self)
    }

    /// Whether its two operands can be exchanged.
    pub fn commutes(self) -> bool {
        matches!(self, Op::Add | Op::Mul | Op::Min | Op::Max | Op::And | Op::Or | Op::Xor | Op::Eq | Op::SaturatingAdd)
    }

    /// Whether it compares two values.
    pub fn is_comparison(self) -> bool {
        matches!(self, Op::Eq | Op::Lt | Op::Le)
    }

    /// The array that it reads or points into.
    pub fn array(self) -> Option<ArrayId> {
        match self {
            Op::Load(array) | Op::Address(array) | Op::LoadVector(array) | Op::Gather(array) => Some(array),
            _ => None,
        }
    }

    /// Whether its value follows, lane by lane, from its operands' values alone.
    pub fn is_arithmetic(self) -> bool {
        use Op::*;
        self.array().is_none()
            && !matches!(
                self,
                Const(_)
                    | Var(_)
                    | Undef
                    | Require(_)
                    | Print(_)
                    | Broadcast
                    | Iota
                    | FirstLanes
                    | Shuffle(_)
                    | Permute
                    | PairProducts
                    | Reduce(_)
            )
    }
}
