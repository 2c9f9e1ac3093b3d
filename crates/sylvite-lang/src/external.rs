//! Stages that are computed by code outside Sylvite.

use crate::Scalar;
use std::fmt;
use std::sync::Arc;
use sylvite_runtime::{Error, Result, View, ViewMut};

/// What an external stage is given. It is called for boxes of any size and place, from any thread.
pub struct ExternalCall<'a> {
    /// One view for each function or input in the footprint, in order of first mention, covering what was declared.
    pub inputs: &'a [View<'a>],
    /// The declared scalars.
    pub scalars: &'a [Scalar],
    /// The box to fill, one view for each value. Their axes start at the box's own coordinates.
    pub outputs: &'a mut [ViewMut<'a>],
}

type Code = dyn Fn(ExternalCall<'_>) -> Result<()> + Send + Sync;

/// The code of an external stage, and the name that `.syl` text knows it by.
#[derive(Clone)]
pub struct ExternalFn {
    name: Arc<str>,
    code: Option<Arc<Code>>,
}

impl ExternalFn {
    /// A stage that `code` computes. Each point's value must not depend on the box it is asked for in.
    pub fn new(name: &str, code: impl Fn(ExternalCall<'_>) -> Result<()> + Send + Sync + 'static) -> Self {
        Self { name: name.into(), code: Some(Arc::new(code)) }
    }

    /// A name whose code is still to be given.
    pub fn unbound(name: &str) -> Self {
        Self { name: name.into(), code: None }
    }

    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Fails unless there is code.
    pub fn check_bound(&self) -> Result<()> {
        self.code().map(drop)
    }

    fn code(&self) -> Result<&Code> {
        self.code.as_deref().ok_or_else(|| {
            Error::new(format!("no code was given for the external function `{}`", self.name))
                .help("pass it to the pipeline with `with_external`")
        })
    }

    /// Runs the code.
    pub fn call(&self, call: ExternalCall<'_>) -> Result<()> {
        self.code()?(call).map_err(|error| error.context(format_args!("the external function `{}` failed", self.name)))
    }
}

impl fmt::Debug for ExternalFn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
