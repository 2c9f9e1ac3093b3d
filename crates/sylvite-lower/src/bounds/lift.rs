//! Moves a definition's coordinate arithmetic from i32, which wraps, to the exact index type.
//!
//! An operation is lifted if a check at entry shows that it does not wrap. For arithmetic on coordinates that
//! reaches an index directly, a failed check refuses the call. Other arithmetic is allowed to wrap, so there the check
//! is only an assumption, which the careful variant does without.

use super::Span;
use super::values::Bindings;
use rustc_hash::FxHashSet;
use sylvite_ir::{Args, ArrayId, ExprId, ExprMap, Flags, Interval, Intervals, Ir, Op, Range, Scope, Type, VarId};

/// A larger constant factor is more likely to be part of a hash, which wraps on purpose, than of a coordinate.
const LARGEST_ASSUMED_FACTOR: u64 = 4096;

/// The results of an operation that must fit an i32.
pub(super) struct Fit {
    pub results: Span,
    /// Whether a call in which they do not is refused.
    pub required: bool,
}

struct Judge<'a> {
    bindings: Bindings<'a>,
    careful: bool,
    /// The nodes that reach an index through sums, products and quotients alone.
    spine: FxHashSet<ExprId>,
    /// The nodes that reach an index in any way.
    feeding: FxHashSet<ExprId>,
    exact: FxHashSet<ExprId>,
    fits: Vec<Fit>,
}

impl Scope for Judge<'_> {
    fn var(&mut self, var: VarId) -> Option<Interval> {
        self.bindings.var(var)
    }

    fn load_needs_coordinates(&mut self, array: ArrayId) -> bool {
        self.bindings.load_needs_coordinates(array)
    }

    fn load(&mut self, array: ArrayId, at: &[Interval]) -> Option<Interval> {
        self.bindings.load(array, at)
    }

    fn assume_exact(&mut self, e: ExprId, operands: &[Interval], (lo, hi): (ExprId, ExprId)) -> bool {
        let ir = self.bindings.ir;
        let whole = Range::of(Type::I32);
        let at_limit = |end| ir.as_int(end).is_some_and(|end| [whole.lo, whole.hi].contains(&end.into()));
        let unlimited = |operand: &Interval| {
            operand.point.is_none() && operand.ends.is_none_or(|(lo, hi)| at_limit(lo) || at_limit(hi))
        };
        if !is_liftable_arithmetic(ir, e) {
            return false;
        } else if ir.range(lo).hull(ir.range(hi)).fits(Type::I32) {
            self.exact.extend((self.spine.contains(&e) || ir.var_bits(e) != 0 && !ir.has(e, Flags::LOAD)).then_some(e));
            return true;
        } else if operands.iter().any(unlimited) {
            return false;
        }
        let required = self.spine.contains(&e) && !ir.has(e, Flags::LOAD);
        let feeds = self.feeding.contains(&e);
        let modest = |&arg: &ExprId| {
            ir.as_int(arg).map_or(feeds && ir.is_uniform(arg), |by| by.unsigned_abs() <= LARGEST_ASSUMED_FACTOR)
        };
        let plausible = match ir.op(e) {
            _ if self.spine.contains(&e) => true,
            Op::Mul => ir.args(e).iter().any(modest),
            Op::Shl => ir.as_int(ir.arg(e, 1)).is_some_and(|by| 1 << by <= LARGEST_ASSUMED_FACTOR),
            _ => true,
        };
        let certainly_wraps = ir.range(lo).hi < whole.lo || ir.range(hi).lo > whole.hi;
        let exact = required || (!self.careful && plausible && !certainly_wraps && (feeds || !ir.has(e, Flags::LOAD)));
        if exact {
            self.exact.insert(e);
            self.fits.push(Fit { results: Span { lo, hi }, required });
        }
        exact
    }
}

fn is_liftable_arithmetic(ir: &Ir, e: ExprId) -> bool {
    ir.ty(e) == Type::I32
        && match ir.op(e) {
            Op::Add | Op::Sub | Op::Mul | Op::Div => true,
            Op::Shl => ir.as_int(ir.arg(e, 1)).is_some_and(|by| by < 31),
            _ => false,
        }
}

/// Rewrites the expressions of one definition.
pub(super) struct Lifter<'a> {
    ir: &'a Ir,
    exact: FxHashSet<ExprId>,
    done: ExprMap<ExprId>,
}

impl<'a> Lifter<'a> {
    /// Decides what to lift in `roots`, of which `indices` are used as indices, while the i32 variables of
    /// `bindings` stay in their intervals. `renamed` gives the index variable that replaces each of those.
    pub fn new(
        bindings: Bindings<'a>,
        renamed: &[(VarId, VarId)],
        roots: &[ExprId],
        indices: &[ExprId],
        careful: bool,
    ) -> (Self, Vec<Fit>) {
        let ir = bindings.ir;
        let mut indices = indices.to_vec();
        indices.extend(ir.loads(roots).into_iter().flat_map(|load| ir.args(load)));
        let passes_on =
            |e| is_liftable_arithmetic(ir, e) || (ir.ty(e) == Type::I32 && matches!(ir.op(e), Op::Select | Op::Likely));
        let spine = ir.post_order(&indices, passes_on).into_iter().collect();
        let feeding = ir.post_order(&indices, |e| ir.op(e).array().is_none()).into_iter().collect();
        let judge = Judge { bindings, careful, spine, feeding, exact: FxHashSet::default(), fits: Vec::new() };
        let mut intervals = Intervals::new(ir, judge);
        let on_coordinates = |&e: &ExprId| is_liftable_arithmetic(ir, e) && !ir.has(e, Flags::LOAD);
        for e in indices.into_iter().chain(ir.post_order(roots, |_| true).into_iter().filter(on_coordinates)) {
            intervals.of(e);
        }
        let Judge { exact, fits, .. } = intervals.scope;
        let done =
            renamed.iter().map(|&(old, new)| (ir.var(old), ir.make(Op::Narrow, Type::I32, &[ir.var(new)]))).collect();
        (Lifter { ir, exact, done }, fits)
    }

    /// `root`, with the same type and value. What is not lifted stays as it was written.
    pub fn value(&mut self, root: ExprId) -> ExprId {
        let mut done = std::mem::take(&mut self.done);
        let ir = self.ir;
        let lifted = ir.map(
            root,
            &mut done,
            |_| true,
            |e, args| self.node(e, args).or_else(|| Some(ir.raw(ir.op(e), ir.ty(e), args))),
        );
        self.done = done;
        lifted
    }

    fn node(&self, e: ExprId, args: &[ExprId]) -> Option<ExprId> {
        let (ir, op) = (self.ir, self.ir.op(e));
        let indices = |args: &[ExprId]| args.iter().map(|&arg| ir.cast(Type::INDEX, arg)).collect::<Args>();
        if let Op::Load(array) = op {
            return Some(ir.load(array, &indices(args)));
        }
        let (condition, operands) = args.split_at(usize::from(op == Op::Select));
        if ir.ty(*operands.first()?) != Type::I32 {
            return None;
        }
        // Data stays 32 bits wide, where vectors are twice as fast.
        let of_coordinates = !ir.has(e, Flags::LOAD) && operands.iter().any(|&arg| ir.op(arg) == Op::Narrow);
        let constant = operands.get(1).and_then(|&arg| ir.as_int(arg));
        let index = match (op, constant) {
            _ if is_liftable_arithmetic(ir, e) => {
                self.exact.contains(&e).then_some(())?;
                match op {
                    Op::Div if ir.has(e, Flags::LOAD) => return None,
                    Op::Shl => ir.mul(ir.cast(Type::INDEX, args[0]), ir.index(1 << constant?)),
                    _ => ir.make(op, Type::INDEX, &indices(args)),
                }
            }
            _ if !of_coordinates => return None,
            (Op::Eq | Op::Lt | Op::Le, _) => return Some(ir.make(op, Type::BOOL, &indices(args))),
            (Op::Shr, Some(by @ 0..31)) => ir.div(ir.cast(Type::INDEX, args[0]), ir.index(1 << by)),
            (Op::And, Some(mask)) if mask > 0 && mask & (mask + 1) == 0 => {
                ir.rem(ir.cast(Type::INDEX, args[0]), ir.index(mask + 1))
            }
            (Op::Min | Op::Max | Op::Mod | Op::Likely | Op::Promise | Op::Select, _) => {
                ir.make(op, Type::INDEX, &[condition, &indices(operands)].concat())
            }
            _ => return None,
        };
        Some(ir.make(Op::Narrow, Type::I32, &[index]))
    }
}
