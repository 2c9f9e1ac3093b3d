//! Tests of the language, mostly through `.syl` text and the interpreter.

mod graph;
mod printing;
