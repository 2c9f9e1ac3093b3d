//! The one error type, printed as a cause, a place in the user's source and a likely fix.

use std::fmt;
use std::sync::Arc;

/// A line of the user's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Location {
    /// The file, as the user named it.
    pub file: Arc<str>,
    /// Counted from 1; 0 stands for the file as a whole.
    pub line: u32,
}

impl Location {
    /// A line of a file.
    pub fn new(file: impl Into<Arc<str>>, line: u32) -> Self {
        Self { file: file.into(), line }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

/// Why a pipeline could not be built, compiled or run.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Report>);

#[derive(Clone, PartialEq, Eq)]
struct Report {
    message: String,
    location: Option<Location>,
    help: Option<String>,
    cancelled: bool,
}

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error with this cause.
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Report { message: message.into(), location: None, help: None, cancelled: false }))
    }

    /// The error of a call that its caller cancelled.
    pub fn cancelled() -> Self {
        let mut error = Self::new("the call was cancelled");
        error.0.cancelled = true;
        error
    }

    /// Whether this came from [`Error::cancelled`].
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled
    }

    /// Points at the user's source, unless the error already points at a closer place.
    #[must_use]
    pub fn at(mut self, location: &Location) -> Self {
        self.0.location.get_or_insert_with(|| location.clone());
        self
    }

    /// Adds the likely fix.
    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Puts `context` before the cause, as in "in `blur`: ...".
    #[must_use]
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// The cause alone.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The likely fix, if there is one.
    pub fn advice(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The place in the user's source, if there is one.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error: {}", self.0.message)?;
        if let Some(location) = &self.0.location {
            write!(f, "\n  --> {location}")?;
        }
        if let Some(help) = &self.0.help {
            write!(f, "\nhelp: {help}")?;
        }
        Ok(())
    }
}

// `unwrap` and a `main` that returns a `Result` print this form, so it is the readable one.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
