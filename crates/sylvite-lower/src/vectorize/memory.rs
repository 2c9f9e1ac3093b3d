//! Chooses how a vector is loaded or stored: whole, as whole vectors and shuffles, or lane by lane.
//!
//! No access touches a caller's buffer outside the span between the first and last element that it needs. Scratch
//! memory is padded, so a vector that starts inside it may run past its end.

use super::affine::{Affine, Lanes};
use super::deinterleave::pick;
use super::widen::{Mask, Widener};
use super::{LONGEST_STRIDE, shuffle, spread};
use sylvite_ir::{Args, ArrayId, ExprId, Linear, Op, Stmt, Type, VectorStore};
use sylvite_runtime::abi::SCRATCH_PADDING;

impl Widener<'_> {
    fn element(&self, array: ArrayId) -> Type {
        self.ir.array_info(array).ty
    }

    /// Whether this many elements can be read from any valid index of `array`.
    fn is_padded_for(&self, array: ArrayId, elements: usize) -> bool {
        self.context.scratch.contains_key(&array) && elements * self.element(array).bytes() <= SCRATCH_PADDING
    }

    fn consecutive(&self, array: ArrayId, base: ExprId, lanes: u16, mask: Option<ExprId>) -> Option<ExprId> {
        let ty = self.element(array);
        let args: Args = [base].into_iter().chain(mask).collect();
        (mask.is_none() || self.context.target.has_masked_access(ty))
            .then(|| self.ir.raw(Op::LoadVector(array), ty.with_lanes(lanes), &args))
    }

    /// `scalar` is the index as a function of the lane variable.
    pub fn load(&self, array: ArrayId, scalar: ExprId, index: &Affine) -> Option<ExprId> {
        let (count, stride) = (self.lanes.count, self.lanes.stride(index));
        match (stride, self.mask) {
            (Some(1), _) if self.private.contains_key(&array) => self.consecutive(array, index.base, count, None),
            (Some(1), Mask::Where(active)) => self.consecutive(array, index.base, count, Some(active)),
            // These become whole vectors later, once it is known which of them are neighbours.
            (Some(2..=LONGEST_STRIDE), Mask::All) => self.gather(array, index),
            (Some(stride), Mask::All | Mask::First(_)) if stride != 0 && stride.abs() <= LONGEST_STRIDE => {
                self.strided(array, index.base, stride)
            }
            _ => self
                .window(array, scalar, index)
                .or_else(|| self.table(array, index))
                .or_else(|| self.gather(array, index)),
        }
    }

    /// Loads whole vectors that cover the elements, and picks the lanes out of them.
    fn strided(&self, array: ArrayId, base: ExprId, stride: i64) -> Option<ExprId> {
        let (ir, count, step) = (self.ir, usize::from(self.lanes.count), stride.unsigned_abs() as usize);
        let length = (count - 1) * step + 1;
        let position = |lane: usize| if stride > 0 { lane * step } else { length - 1 - lane * step };
        let first = ir.offset(base, -(position(0) as i64));
        pick(ir, count, length, position, |start| {
            let mask = match self.mask {
                Mask::First(active) if stride < 0 || !self.is_padded_for(array, length) => {
                    let used = ir.offset(ir.mul(ir.offset(active, -1), ir.index(step as i64)), 1);
                    let unused = ir.sub(ir.index(length as i64), used);
                    let below = |limit| self.below(self.lanes, ir.offset(limit, -(start as i64)));
                    Some(if stride > 0 { below(used) } else { ir.not(below(unused)) })
                }
                _ => None,
            };
            self.consecutive(array, ir.offset(first, start as i64), self.lanes.count, mask)
        })
    }

    /// An index that rises with the lane, and not far, as at a clamped edge or in upsampling: loads the elements
    /// from the first lane's to the last lane's, and permutes them.
    fn window(&self, array: ArrayId, scalar: ExprId, index: &Affine) -> Option<ExprId> {
        let (ir, ty, count) = (self.ir, self.element(array), self.lanes.count);
        let last_lane = match self.mask {
            Mask::All => ir.index(i64::from(count) - 1),
            Mask::First(active) => ir.offset(active, -1),
            Mask::Where(_) => return None,
        };
        (self.context.target.has_permute(ty)
            && !ty.is_bool()
            && !self.private.contains_key(&array)
            && self.rises(scalar, 0))
        .then_some(())?;
        let at = |lane| ir.substitute(scalar, self.lane, lane);
        let first = at(ir.index(0));
        let longest = usize::try_from(ir.upper_bound(ir.sub(at(ir.index(i64::from(count) - 1)), first)) + 1).ok()?;
        let register = self.context.target.lanes(ty);
        let width = longest.min(register).max(count.into()).max(16 / ty.bytes()).next_power_of_two();
        (width <= register && longest <= 2 * width).then_some(())?;

        let (wide, length) = (Lanes { ir, count: width as u16 }, ir.offset(ir.sub(at(last_lane), first), 1));
        let part = |start: i64| {
            let mask = (!self.is_padded_for(array, 2 * width)).then(|| self.below(wide, ir.offset(length, -start)));
            self.consecutive(array, ir.offset(first, start), wide.count, mask)
        };
        let (low, high) = (part(0)?, part(if longest > width { width as i64 } else { 0 })?);
        let picks = ir.cast(
            ty.unsigned(),
            self.lanes.whole(&Affine { base: ir.sub(index.base, first), ..index.clone() }, Type::I32),
        );
        let picks = shuffle(ir, picks, picks, (0..width).map(|lane| lane.min(usize::from(count) - 1)));
        let permuted = ir.raw(Op::Permute, ty.with_lanes(wide.count), &[low, high, picks]);
        Some(shuffle(ir, permuted, permuted, 0..count.into()))
    }

    /// A look-up in an array that is only a few registers long: permutes each pair of them, and picks among the
    /// results by the high bits of the index.
    fn table(&self, array: ArrayId, index: &Affine) -> Option<ExprId> {
        let (ir, target, ty, count) =
            (self.ir, self.context.target, self.element(array), usize::from(self.lanes.count));
        let (size, width) = (self.context.scratch.get(&array)?.size?.max(1) as usize, target.lanes(ty));
        // A gather costs about as much as one permute for every four lanes.
        let pairs = size.div_ceil(2 * width);
        (target.has_permute(ty)
            && !ty.is_bool()
            && !self.private.contains_key(&array)
            && count <= width
            && pairs <= (count / 4).min(8))
        .then_some(())?;
        let narrow = if size <= 256 && ty.bits == 8 { Type::U8 } else { ty.unsigned().with_bits(ty.bits.max(16)) };
        let at = ir.cast(narrow, self.lanes.whole(index, Type::I32));
        let picks = ir.cast(ty.unsigned(), at);
        let picks = shuffle(ir, picks, picks, (0..width).map(|lane| lane % count));
        let part = |start: usize| self.consecutive(array, ir.index(start as i64), width as u16, None);
        let pair = |pair: usize| {
            let permuted = ir.raw(
                Op::Permute,
                ty.with_lanes(width as u16),
                &[part(2 * pair * width)?, part((2 * pair + 1) * width)?, picks],
            );
            Some(shuffle(ir, permuted, permuted, 0..count))
        };
        let (mut choices, mut bit) = ((0..pairs).map(pair).collect::<Option<Vec<_>>>()?, 2 * width as i64);
        while choices.len() > 1 {
            let low = (ir.term(at) & bit).eq(0).id;
            (choices, bit) =
                (choices.chunks(2).map(|two| ir.select(low, two[0], two[two.len() - 1])).collect(), 2 * bit);
        }
        choices.pop()
    }

    /// Whether an index never falls from one lane to the next, and depends on the lane alone.
    fn rises(&self, e: ExprId, depth: usize) -> bool {
        let ir = self.ir;
        Linear::of(ir, e).terms.iter().all(|&(atom, factor)| match (ir.op(atom), &ir.args(atom)[..]) {
            _ if self.is_same_in_all_lanes(atom) => true,
            _ if factor < 0 || depth > 6 => false,
            (Op::Var(var), _) => var == self.lane,
            (Op::Min | Op::Max, &[a, b]) => self.rises(a, depth + 1) && self.rises(b, depth + 1),
            (Op::Div, &[a, by]) => ir.as_int(by).is_some_and(|by| by > 0) && self.rises(a, depth + 1),
            _ => false,
        })
    }

    /// A scalar index and the offsets from it, 32 bits wide if they can be.
    fn scattered(&self, array: ArrayId, index: &Affine) -> (ExprId, ExprId) {
        let width = self.lanes.width(self.lanes.range(index));
        if width == Type::I32 || !self.context.compact.contains(&array) || self.private.contains_key(&array) {
            return (index.base, self.lanes.offsets(index, width));
        }
        // A valid index fits 32 bits. Others that are a fixed distance from it share its offsets.
        let mut anchors = self.anchors.borrow_mut();
        let anchor = *anchors.entry((array, self.active(), self.lanes.offsets(index, Type::I64))).or_insert(index.base);
        (self.ir.sub(index.base, anchor), self.lanes.whole(&Affine { base: anchor, ..index.clone() }, Type::I32))
    }

    fn gather(&self, array: ArrayId, index: &Affine) -> Option<ExprId> {
        let (ir, ty) = (self.ir, self.element(array));
        let ((base, mut offsets), mut mask) = (self.scattered(array, index), self.active());
        if let Some(active) = mask.take_if(|_| !self.context.target.has_gather(ty)) {
            // The idle lanes read the first lane's element again.
            matches!(self.mask, Mask::First(_)).then_some(())?;
            offsets = ir.select(active, offsets, shuffle(ir, offsets, offsets, vec![0; self.lanes.count.into()]));
        }
        Some(ir.raw(
            Op::Gather(array),
            ty.with_lanes(self.lanes.count),
            &[base, offsets].into_iter().chain(mask).collect::<Args>(),
        ))
    }

    pub fn store(&self, array: ArrayId, index: &Affine, value: ExprId, streaming: Option<ExprId>) -> Option<Stmt> {
        let (ir, target, ty, count) = (self.ir, self.context.target, self.element(array), self.lanes.count);
        let mut store = VectorStore { array, base: index.base, offsets: None, value, mask: self.active(), streaming };
        match self.lanes.stride(index) {
            Some(1) if self.private.get(&array) == Some(&self.mask) => store.mask = None,
            Some(1)
                if self.can_blend(array)
                    && let Some(active) = store.mask.take() =>
            {
                store.value = ir.select(active, value, self.consecutive(array, index.base, count, None)?);
            }
            Some(1) => {}
            Some(-1) => {
                let reverse = |e| shuffle(ir, e, e, (0..count.into()).rev());
                (store.base, store.value, store.mask) =
                    (ir.offset(index.base, 1 - i64::from(count)), reverse(value), store.mask.map(reverse));
            }
            Some(stride @ 2..=LONGEST_STRIDE) => {
                store.offsets = Some(ir.mul(self.lanes.iota(), spread(ir, ir.number(Type::I32, stride), count)))
            }
            _ => {
                let (base, offsets) = self.scattered(array, index);
                (store.base, store.offsets) = (base, Some(offsets));
                (store.mask.is_none() || target.has_scatter(ty)).then_some(())?;
            }
        }
        let maskable = if store.offsets.is_some() { target.has_avx512() } else { target.has_masked_access(ty) };
        (store.mask.is_none() || maskable).then_some(Stmt::StoreVector(store))
    }

    /// Whether to write the idle lanes back unchanged instead of masking them. No other thread may see the array.
    /// It is the way on a target without masks, and lets a tiny array stay in registers.
    fn can_blend(&self, array: ArrayId) -> bool {
        let wanted = |tiny| tiny || !self.context.target.has_masked_access(self.element(array));
        let unshared =
            |scratch: &super::Scratch| scratch.parallel_depth == self.context.parallel_depth && wanted(scratch.tiny);
        let padded = matches!(self.mask, Mask::First(_)) && self.is_padded_for(array, self.lanes.count.into());
        self.private.contains_key(&array) || (padded && self.context.scratch.get(&array).is_some_and(unshared))
    }
}
