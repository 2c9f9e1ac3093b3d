//! The extension module behind the `sylvite` Python package.
//!
//! It converts values and holds no compiler logic. What runs once an operator or a call is here; the overloads and
//! keyword arguments of the rest are in `python/sylvite`, whose classes extend the ones here.

mod array;
mod buffer;
mod buffer_protocol;
mod callable;
mod claims;
mod directives;
mod dlpack;
mod domain;
mod error;
mod expr;
mod func;
mod functions;
mod input;
mod interrupt;
mod operand;
mod param;
mod pipeline;
mod scalar;
mod setting;

use pyo3::prelude::*;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// What these locks guard is replaced whole, so a panic elsewhere does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

// The GIL is what keeps two threads from defining one function at once.
#[pymodule(gil_used = true)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    macro_rules! classes {
        ($($class:ty),*) => { $(module.add_class::<$class>()?;)* };
    }
    macro_rules! functions {
        ($($function:path),*) => { $(module.add_function(wrap_pyfunction!($function, module)?)?;)* };
    }
    classes!(operand::Operand, expr::PyExpr, expr::PyVar, domain::PyRDom, domain::PyRVar, param::PyParam);
    classes!(directives::PyStage, directives::PyLevel, func::PyFunc, func::FuncRef, func::FuncTupleElementRef);
    classes!(input::PyInput, input::PyDimension, buffer::PyBuffer, pipeline::PyPipeline, callable::Callable);
    functions!(error::error, pipeline::describe_target);
    functions!(pipeline::same_argument, pipeline::stand_for, pipeline::embed, pipeline::is_embedded);
    module.add("Exporter", buffer_protocol::exporter(module.py())?)?;
    module.add("HalideError", module.py().get_type::<error::HalideError>())?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    sylvite_lang::front::set_locator(error::user_location);
    functions::add_to(module)
}
