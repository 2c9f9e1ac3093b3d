//! External stages that a C function computes.

use crate::{ExternalCall, ExternalFn, Scalar};
use std::ffi::{c_int, c_void};
use sylvite_runtime::{CView, Error, Result};

/// `int function(void **arguments)`, which returns 0 for success.
///
/// The arguments are those of an [`ExternalCall`]: a pointer to a [`CBuffer`](sylvite_runtime::CBuffer) for each input,
/// then a pointer to each scalar, then a pointer to a `CBuffer` for each output.
pub type CFunction = unsafe extern "C" fn(arguments: *mut *mut c_void) -> c_int;

impl ExternalFn {
    /// A stage that `function` computes. Each point's value must not depend on the box it is asked for in.
    /// A status other than 0 fails the call, with an error that holds the status.
    ///
    /// # Safety
    /// For as long as a pipeline holds it, `function` must be safe to call from several threads at once, with the
    /// arguments that its stage declares and buffers of any place, size and strides. It must stay inside those buffers,
    /// write only to the outputs' elements (0 or 1 to a bool), keep no pointer once it returns, and not unwind.
    pub unsafe fn from_c(name: &str, function: CFunction) -> Self {
        ExternalFn::new(name, move |ExternalCall { inputs, scalars, outputs }| {
            let mut inputs: Vec<_> = inputs.iter().map(CView::reading).collect::<Result<_>>()?;
            let mut scalars: Vec<_> = scalars.iter().copied().map(in_first_bytes).collect();
            let mut outputs: Vec<_> = outputs.iter_mut().map(CView::writing).collect::<Result<_>>()?;
            let mut arguments: Vec<*mut c_void> = Vec::new();
            arguments.extend(inputs.iter_mut().map(|input| input.as_mut_ptr().cast::<c_void>()));
            arguments.extend(scalars.iter_mut().map(|scalar| std::ptr::from_mut(scalar).cast::<c_void>()));
            arguments.extend(outputs.iter_mut().map(|output| output.as_mut_ptr().cast::<c_void>()));
            // SAFETY: the caller of `from_c` vouches for `function`, and all that `arguments` points to outlives it.
            match unsafe { function(arguments.as_mut_ptr()) } {
                0 => Ok(()),
                status => Err(Error::new(format!("it returned {status}"))),
            }
        })
    }
}

/// A word whose address is also that of the value, in either byte order.
fn in_first_bytes(scalar: Scalar) -> u64 {
    let unused_bits = 64 - 8 * scalar.element().bytes();
    if cfg!(target_endian = "big") { scalar.word() << unused_bits } else { scalar.word() }
}
