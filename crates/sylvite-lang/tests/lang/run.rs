//! Parses and interprets pipelines for the other tests. Every pipeline on its way is checked to round-trip.

use crate::graph::round_trip;
use std::ops::Range;
use sylvite_lang::front::Draft;
use sylvite_lang::{Arg, Scalar, Snapshot, interpret, text};
use sylvite_runtime::{Buffer, Element, Result};

pub fn snapshot(source: &str) -> Result<Snapshot> {
    text::parse(source, "test.syl")?.snapshot().inspect(|snapshot| _ = round_trip(snapshot))
}

/// Each output buffer of these extents. `inputs` are the first arguments.
pub fn realize(snapshot: &Snapshot, inputs: &[&Buffer], extents: &[i32]) -> Result<Vec<Buffer>> {
    let decls = snapshot.algorithm.signature.outputs.iter();
    let mut outputs = decls.map(|decl| Buffer::zeros(decl.element, extents)).collect::<Result<Vec<_>>>()?;
    let args: Vec<_> = inputs.iter().map(|input| Arg::Buffer(input.view())).collect();
    let mut views: Vec<_> = outputs.iter_mut().map(Buffer::view_mut).collect();
    interpret(&snapshot.algorithm, true, &args, &mut views, &|_| {})?;
    Ok(outputs)
}

pub fn scalars(buffer: &Buffer) -> Vec<Scalar> {
    let view = buffer.view();
    view.points().map(|point| Scalar::from_word(view.element(), view.word(&point).unwrap())).collect()
}

/// The values of each output, or the error.
pub fn outcome(snapshot: Result<Snapshot>, inputs: &[&Buffer], extents: &[i32]) -> String {
    let show = |buffer: &Buffer| scalars(buffer).iter().map(Scalar::to_string).collect::<Vec<_>>().join(" ");
    match snapshot.and_then(|snapshot| realize(&snapshot, inputs, extents)) {
        Ok(outputs) => outputs.iter().map(show).collect::<Vec<_>>().join(" | "),
        Err(error) => error.to_string(),
    }
}

/// Checks the first `length` values of a pipeline of one axis and no inputs.
#[track_caller]
pub fn check(source: &str, length: i32, expected: &str) {
    assert_eq!(outcome(snapshot(source), &[], &[length]), expected, "{source}");
}

/// Checks an expression with no variables against text such as `44: u8`, or against the cause of its error.
#[track_caller]
pub fn check_value(expr: &str, expected: &str) {
    let found = match snapshot(&format!("output f() = {expr}")).and_then(|snapshot| realize(&snapshot, &[], &[])) {
        Ok(outputs) => format!("{}: {}", scalars(&outputs[0])[0], outputs[0].element()),
        Err(error) => error.message().trim_start_matches("in `f`: ").to_owned(),
    };
    assert_eq!(found, expected, "{expr}");
}

/// Checks the whole error of a pipeline, with its lines joined by ` / `.
#[track_caller]
pub fn check_error(source: &str, expected: &str) {
    let error = snapshot(source).err().unwrap_or_else(|| panic!("accepted: {source}")).to_string();
    let found = error.replace("error: ", "").replace("\n  --> test.syl", " @").replace("\nhelp: ", " / ");
    assert_eq!(found, expected, "{source}");
}

#[track_caller]
pub fn cause(draft: &Draft) -> String {
    draft.snapshot().err().expect("the pipeline is accepted").message().to_owned()
}

pub fn row<T: Element>(values: &[T]) -> Buffer {
    Buffer::from_vec(&[values.len() as i32], values.to_vec()).unwrap()
}

/// The seeds of a random test: `SYLVITE_FUZZ_SEEDS=first..end`, or else the first `count`.
pub fn seeds(count: u64) -> Range<u64> {
    let Ok(range) = std::env::var("SYLVITE_FUZZ_SEEDS") else { return 0..count };
    let (first, end) = range.split_once("..").expect("SYLVITE_FUZZ_SEEDS has the form 0..1000");
    first.parse().unwrap()..end.parse().unwrap()
}
