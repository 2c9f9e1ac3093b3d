//! Turns errors into exceptions that point at the user's line.

use pyo3::exceptions::{PyBaseException, PyException, PyTypeError};
use pyo3::prelude::*;
use pyo3::{create_exception, ffi, intern};
use sylvite::{Error, Location};

create_exception!(sylvite, HalideError, PyException, "A pipeline could not be built, compiled or run.");

/// The innermost line being run that is not the package's own.
pub fn user_location() -> Option<Location> {
    Python::try_attach(|py| {
        // SAFETY: the thread is attached, and the result is null or a borrowed frame.
        let mut frame = unsafe { Bound::from_borrowed_ptr_or_opt(py, ffi::PyEval_GetFrame().cast()) }?;
        loop {
            let package = frame.getattr(intern!(py, "f_globals")).ok()?.get_item(intern!(py, "__package__"));
            if !package.is_ok_and(|package| package.eq(intern!(py, "sylvite")).unwrap_or(false)) {
                let file = frame.getattr(intern!(py, "f_code")).ok()?.getattr(intern!(py, "co_filename")).ok()?;
                let line = frame.getattr(intern!(py, "f_lineno")).ok()?.extract().unwrap_or(0);
                return Some(Location::new(file.str().ok()?.to_string_lossy(), line));
            }
            frame = frame.getattr(intern!(py, "f_back")).ok()?;
        }
    })?
}

pub fn exception(error: Error) -> PyErr {
    let error = match user_location() {
        Some(location) => error.at(&location),
        None => error,
    };
    HalideError::new_err(error.to_string())
}

pub fn refusal(message: impl Into<String>) -> PyErr {
    exception(Error::new(message))
}

/// A `HalideError` that points at the user's line, for Python code to raise.
#[pyfunction]
pub fn error(py: Python<'_>, message: String) -> Py<PyBaseException> {
    refusal(message).into_value(py)
}

/// The error for an object that is not `wanted`.
pub fn expected(wanted: &str, found: &Bound<'_, PyAny>) -> PyErr {
    let name = found.get_type().name().map_or_else(|_| "?".to_owned(), |name| name.to_string());
    PyTypeError::new_err(format!("expected {wanted}, but got `{name}`"))
}

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for sylvite::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(exception)
    }
}
