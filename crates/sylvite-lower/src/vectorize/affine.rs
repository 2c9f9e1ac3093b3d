//! Indices that differ by lane, kept as one 64-bit scalar plus vectors that are usually only 32 bits wide.

use super::spread;
use smallvec::SmallVec;
use sylvite_ir::{ExprId, Ir, Op, Range, Type};

/// `base` plus each vector times its factor. The base and factors are scalar indices.
#[derive(Clone)]
pub(super) struct Affine {
    pub base: ExprId,
    pub terms: SmallVec<[(ExprId, ExprId); 2]>,
}

/// Arithmetic on [`Affine`]s of one number of lanes.
#[derive(Clone, Copy)]
pub(super) struct Lanes<'a> {
    pub ir: &'a Ir,
    pub count: u16,
}

impl Lanes<'_> {
    pub fn iota(self) -> ExprId {
        self.ir.raw(Op::Iota, Type::I32.with_lanes(self.count), &[])
    }

    pub fn uniform(self, base: ExprId) -> Affine {
        Affine { base, terms: SmallVec::new() }
    }

    /// A vector of any integer type.
    pub fn vector(self, values: ExprId) -> Affine {
        let ir = self.ir;
        let ty = if ir.range(values).fits(Type::I32) { Type::I32 } else { Type::I64 };
        Affine { base: ir.index(0), terms: smallvec::smallvec![(ir.cast(ty, values), ir.index(1))] }
    }

    pub fn add(self, mut a: Affine, b: &Affine) -> Affine {
        let ir = self.ir;
        for &(vector, factor) in &b.terms {
            match a.terms.iter_mut().find(|term| term.0 == vector) {
                Some(term) => term.1 = ir.add(term.1, factor),
                None => a.terms.push((vector, factor)),
            }
        }
        a.terms.retain(|term| ir.as_int(term.1) != Some(0));
        // A long sum is folded as it goes, so that each step stays cheap.
        if a.terms.len() > 8 {
            a.terms = self.vector(self.offsets(&a, self.width(self.range(&a)))).terms;
        }
        Affine { base: ir.add(a.base, b.base), terms: a.terms }
    }

    pub fn scaled(self, a: &Affine, by: ExprId) -> Affine {
        Affine {
            base: self.ir.mul(a.base, by),
            terms: a.terms.iter().map(|&(vector, factor)| (vector, self.ir.mul(factor, by))).collect(),
        }
    }

    /// Limits on the sum of the vectors.
    pub fn range(self, a: &Affine) -> Range {
        let term = |&(vector, factor): &(ExprId, ExprId)| {
            Range::unwrapped(Op::Mul, self.ir.range(vector), self.ir.range(factor))
        };
        let whole = Range::of(Type::I64);
        a.terms
            .iter()
            .filter_map(term)
            .fold(Range::new(0, 0), |sum, term| Range::new(sum.lo + term.lo, sum.hi + term.hi).clamp(whole))
    }

    /// The narrower of i32 and i64 that holds `range`.
    pub fn width(self, range: Range) -> Type {
        if range.fits(Type::I32) { Type::I32 } else { Type::I64 }
    }

    fn scalar(self, index: ExprId, ty: Type) -> ExprId {
        spread(self.ir, self.ir.cast(ty, index), self.count)
    }

    /// The sum of the vectors, wrapped to `ty`.
    pub fn offsets(self, a: &Affine, ty: Type) -> ExprId {
        let ir = self.ir;
        let terms = a.terms.iter().map(|&(vector, factor)| ir.mul(ir.cast(ty, vector), self.scalar(factor, ty)));
        terms.fold(ir.number(ty.with_lanes(self.count), 0), |sum, term| ir.add(sum, term))
    }

    /// The whole value, wrapped to `ty`.
    pub fn whole(self, a: &Affine, ty: Type) -> ExprId {
        self.ir.add(self.offsets(a, ty), self.scalar(a.base, ty))
    }

    /// The sum of the vectors as i32 lanes, if values `slack` beyond its limits fit those too.
    fn small(self, a: &Affine, slack: i128) -> Option<(ExprId, i64, i64)> {
        let Range { lo, hi } = self.range(a);
        Range::new(lo - slack, hi + slack).fits(Type::I32).then(|| (self.offsets(a, Type::I32), lo as i64, hi as i64))
    }

    fn difference(self, a: &Affine, b: &Affine) -> Affine {
        self.add(self.scaled(b, self.ir.index(-1)), a)
    }

    /// `op` on whole values, in a type that is wide enough for `range`.
    pub fn general(self, op: Op, a: &Affine, b: &Affine, range: Range) -> ExprId {
        let ty = self.width(range);
        self.ir.binary(op, self.whole(a, ty), self.whole(b, ty))
    }

    /// `a <= b` or `a == b`. The scalar part moves to one side, where it can be clamped to the other's range.
    pub fn compare(self, op: Op, a: &Affine, b: &Affine) -> Option<ExprId> {
        let (ir, excess) = (self.ir, self.difference(a, b));
        let (offsets, lo, hi) = self.small(&excess, 1)?;
        let limit = ir.clamp(ir.sub(ir.index(0), excess.base), ir.index(lo - 1), ir.index(hi + 1));
        Some(ir.binary(op, offsets, self.scalar(limit, Type::I32)))
    }

    /// `min(a, b)` or `max(a, b)`, likewise.
    pub fn extreme(self, op: Op, a: &Affine, b: &Affine) -> Option<Affine> {
        let (a, b) = if a.terms.is_empty() { (b, a) } else { (a, b) };
        let (ir, excess) = (self.ir, self.difference(a, b));
        let (offsets, lo, hi) = self.small(&excess, 0)?;
        let limit = ir.sub(ir.index(0), excess.base);
        let beyond = ir.binary(op, ir.offset(limit, if op == Op::Min { -lo } else { -hi }), ir.index(0));
        let vector = ir.binary(op, offsets, self.scalar(ir.clamp(limit, ir.index(lo), ir.index(hi)), Type::I32));
        Some(self.add(Affine { base: ir.add(excess.base, beyond), ..self.vector(vector) }, b))
    }

    /// `a / by` or `a % by`. Only the remainder of the scalar part takes part in the vector operation.
    pub fn divide(self, op: Op, a: &Affine, by: ExprId) -> Option<Affine> {
        let (ir, divisors) = (self.ir, self.ir.range(by));
        let (offsets, ..) = self.small(a, divisors.hi).filter(|_| divisors.lo > 0)?;
        let rest = ir.add(offsets, self.scalar(ir.rem(a.base, by), Type::I32));
        let base = if op == Op::Div { ir.div(a.base, by) } else { ir.index(0) };
        Some(Affine { base, ..self.vector(ir.binary(op, rest, self.scalar(by, Type::I32))) })
    }

    /// The distance between neighbouring lanes, if it is one constant.
    pub fn stride(self, a: &Affine) -> Option<i64> {
        match a.terms[..] {
            [] => Some(0),
            [(vector, factor)] if vector == self.iota() => self.ir.as_int(factor),
            _ => None,
        }
    }
}
