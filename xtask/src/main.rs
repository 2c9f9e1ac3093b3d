//! The project's test command.

fn main() {}
