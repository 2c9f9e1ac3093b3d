//! What the printer writes, and that it parses back.

use crate::graph::round_trip;
use sylvite_lang::text;

#[track_caller]
fn check(source: &str, expected: &str) {
    let printed = round_trip(&text::parse(source, "test.syl").and_then(|draft| draft.snapshot()).unwrap());
    assert!(printed == expected, "printed as\n{printed}");
}

#[track_caller]
fn unchanged(source: &str) {
    check(source, source);
}

#[test]
fn every_statement() {
    unchanged(include_str!("../data/statements.syl"));
}

#[test]
fn every_directive() {
    unchanged(include_str!("../data/directives.syl"));
}

#[test]
fn sugar_is_expanded_where_the_graph_does_not_keep_it() {
    let source = include_str!("../data/unsharp.syl");
    let blend = "soft(x, y, c) * (1.0 - amount) + f32(image(x, y, c)) * amount";
    let expected = source.replace("lerp(soft(x, y, c), f32(image(x, y, c)), amount)", blend).replace("/ 9", "/ 9.0");
    check(source, &expected.replace("                       # optional", ""));
}
