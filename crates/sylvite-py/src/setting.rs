//! The values that are set on parameters and inputs, for a call that does not pass them.
//!
//! They are no part of the pipeline, so changing one compiles nothing.

use crate::array::{Array, SharedArray};
use crate::error::OrRaise;
use crate::lock;
use pyo3::PyResult;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use sylvite::{AnyParam, Argument, Scalar};

#[derive(Default)]
pub struct Setting {
    pub scalar: Mutex<Option<Scalar>>,
    pub array: Mutex<Option<SharedArray>>,
    /// Whether the value belongs to the pipeline, as a `Buffer` that it reads does, so that no caller passes it.
    embedded: AtomicBool,
    /// The argument that this one stands for, in a pipeline that was deserialized.
    leader: OnceLock<Argument>,
}

fn own(argument: &Argument) -> &Setting {
    match argument {
        Argument::Input(input) => input.attached(),
        Argument::Param(param) => param.attached(),
    }
}

/// The argument that `argument` stands for, which is usually itself.
pub fn leader(argument: &Argument) -> &Argument {
    own(argument).leader.get().unwrap_or(argument)
}

pub fn follow(argument: &Argument, other: &Argument) {
    if !leader(other).is(argument) {
        own(argument).leader.get_or_init(|| leader(other).clone());
    }
}

impl Setting {
    pub fn of(argument: &Argument) -> &Setting {
        own(leader(argument))
    }

    pub fn is_embedded(&self) -> bool {
        self.embedded.load(Relaxed)
    }

    pub fn embed(&self) {
        self.embedded.store(true, Relaxed);
    }

    /// A parameter that was never set has its default, if it has one.
    pub fn scalar_for(&self, param: &AnyParam) -> PyResult<Scalar> {
        let unset =
            || sylvite::Error::new(format!("no value was set for `{}`", param.name())).help("call its `set` first");
        lock(&self.scalar).or(param.default()).ok_or_else(unset).or_raise()
    }

    pub fn array(&self) -> Option<Array> {
        lock(&self.array).as_ref().map(|shared| lock(shared).array.clone())
    }

    pub fn set_array(&self, array: Option<SharedArray>) {
        // Dropping an array can run Python code, so that happens outside the lock.
        let _previous = std::mem::replace(&mut *lock(&self.array), array);
    }
}
