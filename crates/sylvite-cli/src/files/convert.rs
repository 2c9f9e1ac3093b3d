//! Changing a buffer's element type.

use std::ops::Range;
use sylvite_runtime::{Buffer, Dim, ElementType, Error, Result, bf16, f16};

/// What a file's values stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    /// A conversion keeps the value.
    Number,
    /// A conversion between two types that have a white keeps the fraction of white.
    Intensity,
}

/// The value of full intensity, for the types that images use.
pub(super) fn white(element: ElementType) -> Option<f64> {
    match element {
        ElementType::U8 => Some(255.0),
        ElementType::U16 => Some(65535.0),
        ElementType::Bool | ElementType::F16 | ElementType::BF16 | ElementType::F32 | ElementType::F64 => Some(1.0),
        _ => None,
    }
}

/// A copy of another type, in the same layout. Values are rounded and clamped, and NaN is the integer 0.
pub(super) fn convert(source: &Buffer, element: ElementType, meaning: Meaning) -> Result<Buffer> {
    let mut order = Vec::from_iter(0..source.dims().len());
    order.sort_by_key(|&axis| (source.dims()[axis].stride, source.dims()[axis].extent));
    let mut target = Buffer::with_order(element, &source.view().extents(), &order)?;
    let whites =
        white(source.element()).zip(white(element)).filter(|(from, to)| meaning == Meaning::Intensity && from != to);
    for range in batches(source) {
        let mut values = load(source, range.clone())?;
        if let Some((from, to)) = whites {
            values.iter_mut().for_each(|value| *value = *value * to / from);
        }
        store(&mut target, range, &values)?;
    }
    Ok(target)
}

/// As [`convert`], but an error if converting back would not give every value again.
pub(super) fn convert_exactly(source: Buffer, element: ElementType, meaning: Meaning) -> Result<Buffer> {
    use ElementType::{F32, F64, U8, U16};
    let from = source.element();
    if from == element {
        return Ok(source);
    }
    let converted = convert(&source, element, meaning)?;
    if matches!((from, element), (U8 | U16, U16 | F32 | F64)) {
        return Ok(converted);
    }
    let restored = convert(&converted, from, meaning)?;
    for range in batches(&source) {
        let pairs = std::iter::zip(load(&source, range.clone())?, load(&restored, range.clone())?);
        let same = |(a, b): (f64, f64)| a == b || (a.is_nan() && b.is_nan() && white(from).is_some());
        if let Some((index, _)) = range.zip(pairs).find(|&(_, pair)| !same(pair)) {
            let coordinate = |dim: &Dim| index as i64 / dim.stride % i64::from(dim.extent);
            let point: Vec<i64> = source.dims().iter().map(coordinate).collect();
            return Err(Error::new(format!(
                "the file holds {from}, and its value at {point:?} does not convert exactly to {element}"
            ))
            .help(format!("declare the pipeline's input as {from} and cast it there, or save the file as {element}")));
        }
    }
    Ok(converted)
}

/// Ranges of elements that are small enough to stay in the cache as `f64`.
fn batches(buffer: &Buffer) -> impl Iterator<Item = Range<usize>> + use<> {
    const BATCH: usize = 2048;
    let len = buffer.as_bytes().len() / buffer.element().bytes();
    (0..len).step_by(BATCH).map(move |start| start..len.min(start + BATCH))
}

/// NaN stands for an integer that `f64` would round, so that it never passes for exact.
fn wide_to_f64(value: impl Into<i128>) -> f64 {
    let value = value.into();
    if value as f64 as i128 == value { value as f64 } else { f64::NAN }
}

macro_rules! through_f64 {
    ($($variant:ident $rust:ident: $to_f64:expr, $from_f64:expr;)*) => {
        fn load(buffer: &Buffer, range: Range<usize>) -> Result<Vec<f64>> {
            Ok(match buffer.element() {
                $(ElementType::$variant => buffer.as_slice::<$rust>()?[range].iter().copied().map($to_f64).collect(),)*
            })
        }

        fn store(buffer: &mut Buffer, range: Range<usize>, values: &[f64]) -> Result<()> {
            match buffer.element() {
                $(ElementType::$variant => {
                    let elements = buffer.as_mut_slice::<$rust>()?[range].iter_mut();
                    elements.zip(values.iter().copied().map($from_f64)).for_each(|(element, value)| *element = value);
                })*
            }
            Ok(())
        }
    };
}

through_f64! {
    Bool bool: f64::from, |value| value >= 0.5;
    U8 u8: f64::from, |value| (value + 0.5) as u8;
    U16 u16: f64::from, |value| (value + 0.5) as u16;
    U32 u32: f64::from, |value| value.round() as u32;
    U64 u64: wide_to_f64, |value| value.round() as u64;
    I8 i8: f64::from, |value| value.round() as i8;
    I16 i16: f64::from, |value| value.round() as i16;
    I32 i32: f64::from, |value| value.round() as i32;
    I64 i64: wide_to_f64, |value| value.round() as i64;
    F16 f16: f64::from, f16::from_f64;
    BF16 bf16: f64::from, bf16::from_f64;
    F32 f32: f64::from, |value| value as f32;
    F64 f64: f64::from, f64::from;
}
