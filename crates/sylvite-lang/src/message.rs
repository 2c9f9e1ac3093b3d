//! The text that `print` writes and `require` fails with.

use crate::Scalar;
use sylvite_ir::Message;
use sylvite_runtime::Error;

/// `message` with `values` in its gaps.
pub fn fill_message(message: &Message, values: impl IntoIterator<Item = Scalar>) -> String {
    let mut values = values.into_iter();
    message
        .pieces
        .iter()
        .map(|piece| values.next().map_or_else(|| piece.clone(), |value| format!("{piece}{value}")))
        .collect()
}

/// The error of a `require` in the function `func` whose condition was false.
pub fn failed_requirement(func: &str, message: &Message, values: impl IntoIterator<Item = Scalar>) -> Error {
    let text = fill_message(message, values);
    let separator = if text.is_empty() { "" } else { ": " };
    Error::new(format!("a requirement of `{func}` failed{separator}{text}")).at(&message.location)
}
