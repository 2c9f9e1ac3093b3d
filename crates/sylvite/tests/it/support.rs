//! Buffers and comparisons that the tests share.

use std::collections::HashSet;
use std::sync::Mutex;
use sylvite::{Arg, Buffer, Element, ElementType, Error, Hooks, Isa, Pipeline, Target, Trace, TraceEvent, Var};

/// The host, and each lesser instruction set that it can run.
pub fn targets() -> Vec<Target> {
    let all =
        [Isa::Avx512Vbmi, Isa::Avx512, Isa::Avx2, Isa::Sse4, Isa::Neon].map(|isa| Target { isa, ..Target::host() });
    all.into_iter().filter(|target| target.runs_here()).collect()
}

/// Planar, or with the third axis innermost.
pub fn blank(element: ElementType, extents: &[i32], interleaved: bool) -> Buffer {
    match extents.len() {
        3 if interleaved => Buffer::with_order(element, extents, &[2, 0, 1]).unwrap(),
        _ => Buffer::zeros(element, extents).unwrap(),
    }
}

/// Fills with floats between 0 and 1, or with integers of any value.
pub fn noise(mut buffer: Buffer, seed: u64) -> Buffer {
    let (mut random, element) = (fastrand::Rng::with_seed(seed), buffer.element());
    for point in buffer.view().points() {
        let word = match element {
            ElementType::F32 => (0.01 + random.f32()).to_bits().into(),
            ElementType::F64 => (0.01 + random.f64()).to_bits(),
            _ => random.u64(..),
        };
        buffer.view_mut().set_word(&point, word);
    }
    buffer
}

#[track_caller]
pub fn assert_same(actual: &Buffer, expected: &Buffer, context: &str) {
    for point in expected.view().points() {
        assert_eq!(actual.view().word(&point), expected.view().word(&point), "{context}, at {point:?}");
    }
}

/// Runs the pipeline compiled and interpreted, asserts that they agree, and returns the result.
#[track_caller]
pub fn agree(pipeline: &Pipeline, args: &[Arg], blank: &Buffer) -> Buffer {
    let (mut compiled, mut interpreted) = (blank.clone(), blank.clone());
    pipeline.compile().unwrap().run(args.to_vec(), &mut compiled).unwrap();
    pipeline.interpret(args.to_vec(), &mut interpreted).unwrap();
    assert_same(&compiled, &interpreted, &pipeline.target().unwrap().to_string());
    compiled
}

pub fn vars() -> [Var; 8] {
    ["x", "y", "c", "xo", "xi", "yo", "yi", "u"].map(Var::new)
}

#[track_caller]
pub fn parse(source: &str) -> Pipeline {
    Pipeline::parse(source, "test.syl").unwrap()
}

/// The output, x fastest, on which the interpreter and every target agree.
#[track_caller]
pub fn realize<T: Element>(pipeline: &Pipeline, args: &[Arg], extents: &[i32]) -> Vec<T> {
    let blank = Buffer::zeros(T::TYPE, extents).unwrap();
    let mut results: Vec<_> =
        targets().into_iter().map(|target| agree(&pipeline.clone().with_target(target), args, &blank)).collect();
    results.swap_remove(0).to_vec().unwrap()
}

/// `value` at each point of a `width` by `height` image, x fastest.
pub fn grid<T>(width: i32, height: i32, value: impl Fn(i32, i32) -> T) -> Vec<T> {
    (0..width * height).map(|at| value(at % width, at / width)).collect()
}

pub fn array(buffer: &Buffer) -> Arg<'_> {
    Arg::Buffer(buffer.view())
}

pub fn line<T: Element>(values: impl IntoIterator<Item = T>) -> Buffer {
    let values: Vec<T> = values.into_iter().collect();
    Buffer::from_vec(&[values.len() as i32], values).unwrap()
}

/// What a call traced of one function.
#[derive(Default)]
pub struct Traced {
    pub stores: Vec<Vec<i64>>,
    /// The extents of each allocation.
    pub allocations: Vec<Vec<i64>>,
}

impl Traced {
    pub fn of(func: &str, pipeline: &Pipeline, args: &[Arg], output: &mut Buffer) -> Traced {
        let traced = Mutex::new(Traced::default());
        let trace = |event: &TraceEvent| match event.kind {
            _ if event.func != func => {}
            Trace::Realizations => {
                traced.lock().unwrap().allocations.push(event.coordinates.chunks(2).map(|axis| axis[1]).collect())
            }
            _ => traced.lock().unwrap().stores.push(event.coordinates.to_vec()),
        };
        pipeline
            .compile()
            .unwrap()
            .call(args, &mut [output.view_mut()], &Hooks { trace: &trace, ..Hooks::default() })
            .unwrap();
        traced.into_inner().unwrap()
    }

    pub fn distinct_stores(&self) -> usize {
        self.stores.iter().collect::<HashSet<_>>().len()
    }
}

#[track_caller]
pub fn assert_mentions(error: &Error, parts: &[&str]) {
    let text = error.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "expected {parts:?} in:\n{text}");
}

#[track_caller]
pub fn assert_refused(pipeline: &Pipeline, parts: &[&str]) {
    assert_mentions(&pipeline.compile().err().expect("the pipeline should be refused"), parts);
}
