//! What came of running one case.

use std::fmt;

/// The result of a case.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Things to count, each as `heading: what`.
    pub events: Vec<String>,
    /// The first thing that went wrong.
    pub failure: Option<Failure>,
}

/// A fault.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    /// One line without names or numbers. Failures are grouped by it, and shrinking keeps it.
    pub kind: String,
    /// One line about this instance.
    pub detail: String,
}

impl Outcome {
    pub(crate) fn count(&mut self, heading: &str, what: impl fmt::Display) {
        self.events.push(format!("{heading}: {what}"));
    }
}

impl Failure {
    pub(crate) fn new(kind: impl fmt::Display, detail: impl fmt::Display) -> Failure {
        let line = |text: String| text.split_whitespace().collect::<Vec<_>>().join(" ");
        Failure { kind: line(kind.to_string()), detail: line(detail.to_string()) }
    }
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Outcome {
        Outcome { events: Vec::new(), failure: Some(failure) }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.detail)
    }
}

pub(crate) fn is_word_part(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// The first line of `message`, without the names and numbers that differ from one program to the next.
pub(crate) fn generalize(message: &str) -> String {
    let (mut general, mut rest) = (String::new(), message.lines().next().unwrap_or_default());
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|letter| !is_word_part(letter)).unwrap_or(rest.len()).max(first.len_utf8());
        let word;
        (word, rest) = rest.split_at(length);
        if word.contains(|letter: char| letter.is_ascii_digit()) || ["x", "y", "c", "u"].contains(&word) {
            general.truncate(general.trim_end_matches(['_', '.', '-']).len());
            general.push('_');
        } else {
            general.push_str(word);
        }
    }
    general
}
