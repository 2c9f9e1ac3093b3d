//! What a call's code is specialized on.

use crate::{Parameter, Signature, View};
use smallvec::SmallVec;
use sylvite_ir::VarId;
use sylvite_lang::{Algorithm, BufferDecl, Words};
use sylvite_lower::LARGE_OUTPUT;

/// The value of one argument variable.
pub(crate) type Fact = (VarId, u64);
pub(crate) type Facts = SmallVec<[Fact; 8]>;

/// The most channels that count as interleaved, or as a small extent.
const MOST_CHANNELS: u64 = 4;

/// The largest extent of an input that is worth knowing when a reduction runs over it.
const LARGEST_REDUCED_EXTENT: u64 = 32;

/// Every buffer's first axis is contiguous.
pub(crate) fn dense(signature: &Signature) -> Facts {
    signature.buffers().filter_map(|decl| Some((decl.axes.first()?.stride, 1))).collect()
}

/// The small strides that decide how vectors are loaded. Large ones vary with an image's size, and gain nothing.
pub(crate) fn layout(signature: &Signature, buffers: &[&View]) -> Facts {
    let mut facts = Facts::new();
    for (decl, dims) in signature.buffers().zip(buffers.iter().map(|view| view.dims())) {
        for (position, (axis, dim)) in decl.axes.iter().zip(dims).enumerate() {
            let matters = match position {
                0 => (1..=MOST_CHANNELS).contains(&dim.stride.unsigned_abs()),
                _ => dim.stride == 1 && dims[0].stride != 1,
            };
            facts.extend(matters.then_some((axis.stride, dim.stride.cast_unsigned())));
        }
    }
    facts
}

pub(crate) fn has_large_output(signature: &Signature, words: &Words) -> bool {
    let bytes = |decl: &BufferDecl| {
        decl.axes
            .iter()
            .fold(decl.element.bytes() as u64, |bytes, axis| bytes.saturating_mul(words[axis.extent.index()]))
    };
    signature.outputs.iter().any(|decl| bytes(decl) >= LARGE_OUTPUT as u64)
}

/// The sizes that are worth knowing, each with the greatest value for which it is.
pub(crate) struct Sizes(Vec<(VarId, u64)>);

impl Sizes {
    pub fn new(algorithm: &Algorithm) -> Sizes {
        let (ir, signature) = (&algorithm.ir, &algorithm.signature);
        let axes = algorithm.funcs.iter().flat_map(|func| &func.stages).flat_map(|stage| &stage.domain);
        let limits: Vec<_> = axes.flat_map(|axis| [axis.min, axis.extent]).collect();
        let reduced: Vec<_> = ir.post_order(&limits, |_| true).into_iter().filter_map(|e| ir.as_var(e)).collect();
        let mut sizes = Vec::new();
        for decl in signature.buffers() {
            for (position, axis) in decl.axes.iter().enumerate() {
                let extent = if reduced.contains(&axis.extent) { LARGEST_REDUCED_EXTENT } else { MOST_CHANNELS };
                sizes.extend([(axis.min, 0), (axis.extent, extent)]);
                // The distance between pixels, where channels come first.
                sizes.extend((position == 1 && decl.axes.len() > 2).then_some((axis.stride, MOST_CHANNELS)));
            }
        }
        for parameter in &signature.parameters {
            if let Parameter::Scalar(decl) = parameter {
                sizes.extend(reduced.contains(&decl.var).then_some((decl.var, u64::MAX)));
            }
        }
        Sizes(sizes)
    }

    /// Those that a call has.
    pub fn of(&self, words: &Words) -> Facts {
        self.0
            .iter()
            .filter(|(var, most)| words[var.index()] <= *most)
            .map(|&(var, _)| (var, words[var.index()]))
            .collect()
    }
}
