//! Which strides of a call's buffers its code is specialized on.

use crate::{Signature, View};
use smallvec::SmallVec;
use sylvite_ir::VarId;

/// The value of one argument variable.
pub(crate) type Fact = (VarId, u64);

/// The most channels that count as interleaved.
const MOST_CHANNELS: i64 = 4;

/// Every buffer's first axis is contiguous.
pub(crate) fn dense(signature: &Signature) -> SmallVec<[Fact; 8]> {
    signature.buffers().filter_map(|decl| Some((decl.axes.first()?.stride, 1))).collect()
}

/// The small strides, which decide how vectors are loaded. Large ones vary with an image's size, and gain nothing.
pub(crate) fn of(signature: &Signature, buffers: &[&View]) -> SmallVec<[Fact; 8]> {
    let mut facts = SmallVec::new();
    for (decl, dims) in signature.buffers().zip(buffers.iter().map(|view| view.dims())) {
        for (position, (axis, dim)) in decl.axes.iter().zip(dims).enumerate() {
            let small = dim.stride != 0 && dim.stride.abs() <= MOST_CHANNELS;
            let matters = match position {
                0 => small,
                _ if dims[0].stride != 1 => dim.stride == 1,
                // Channels come first, and pixels follow each other.
                1 => small && dims.len() > 2 && dims[0].extent > 1,
                _ => false,
            };
            facts.extend(matters.then_some((axis.stride, dim.stride.cast_unsigned())));
        }
    }
    facts
}
