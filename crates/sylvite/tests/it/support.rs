//! Buffers and comparisons that the tests share.

use sylvite::{Arg, Buffer, ElementType, Isa, Pipeline, Target};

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
