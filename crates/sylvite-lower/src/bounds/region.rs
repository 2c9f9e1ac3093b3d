//! Boxes of coordinates with run-time ends.

use smallvec::SmallVec;
use sylvite_ir::{ExprId, Ir};

/// The coordinates from the index `lo` to the index `hi`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub lo: ExprId,
    pub hi: ExprId,
}

pub(crate) type Spans = SmallVec<[Span; 4]>;

/// A box that may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    /// One for each axis. None is empty while `live` holds, and otherwise they mean nothing.
    pub spans: Spans,
    /// A bool: whether there are any points.
    pub live: ExprId,
}

impl Span {
    pub fn point(at: ExprId) -> Span {
        Span { lo: at, hi: at }
    }

    pub fn sized(ir: &Ir, min: ExprId, extent: ExprId) -> Span {
        Span { lo: min, hi: ir.offset(ir.add(min, extent), -1) }
    }

    pub fn extent(self, ir: &Ir) -> ExprId {
        ir.offset(ir.sub(self.hi, self.lo), 1)
    }

    pub fn map(self, mut f: impl FnMut(ExprId) -> ExprId) -> Span {
        Span { lo: f(self.lo), hi: f(self.hi) }
    }

    pub fn hull(self, ir: &Ir, other: Span) -> Span {
        if self == other { self } else { Span { lo: ir.min(self.lo, other.lo), hi: ir.max(self.hi, other.hi) } }
    }

    /// The part that is within `limits`, or their nearest end if no part is.
    pub fn clamped(self, ir: &Ir, limits: Span) -> Span {
        if self == limits { self } else { self.map(|end| ir.clamp(end, limits.lo, limits.hi)) }
    }

    /// A bool: whether `other` is inside.
    pub fn contains(self, ir: &Ir, other: Span) -> ExprId {
        ir.and(ir.le(self.lo, other.lo), ir.le(other.hi, self.hi))
    }

    /// The same span, in a form whose extent is plainly no more than `most`.
    pub fn limited(self, ir: &Ir, most: ExprId) -> Span {
        let extent = self.extent(ir);
        if ir.proves_le(extent, most) { self } else { Span::sized(ir, self.lo, ir.min(extent, most)) }
    }
}

impl Region {
    pub fn new(ir: &Ir, spans: impl IntoIterator<Item = Span>) -> Region {
        Region { spans: spans.into_iter().collect(), live: ir.bool(true) }
    }

    /// The least box that holds both.
    pub fn hull(&self, ir: &Ir, other: &Region) -> Region {
        let span = |(&a, &b): (&Span, &Span)| {
            let both = a.hull(ir, b);
            let end = |both, a, b| ir.select(self.live, ir.select(other.live, both, a), b);
            if self.live == other.live {
                both
            } else {
                Span { lo: end(both.lo, a.lo, b.lo), hi: end(both.hi, a.hi, b.hi) }
            }
        };
        Region { spans: self.spans.iter().zip(&other.spans).map(span).collect(), live: ir.or(self.live, other.live) }
    }

    pub fn map(&self, mut f: impl FnMut(ExprId) -> ExprId) -> Region {
        Region { spans: self.spans.iter().map(|span| span.map(&mut f)).collect(), live: f(self.live) }
    }
}
