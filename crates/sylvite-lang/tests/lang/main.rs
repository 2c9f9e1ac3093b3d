//! Tests of the language, mostly through `.syl` text and the interpreter.

mod boundaries;
mod docs;
mod effects;
mod external;
mod fixed_point;
mod front_errors;
mod graph;
mod handles;
mod mutation;
mod printing;
mod random_graphs;
mod run;
mod scale;
mod schedules;
mod syntax;
mod typing;
mod updates;
