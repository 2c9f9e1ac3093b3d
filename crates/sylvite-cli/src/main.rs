//! The sylvite command.

fn main() {}
