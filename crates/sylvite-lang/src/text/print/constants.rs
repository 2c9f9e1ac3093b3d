//! Writes constants so that they read back with the same bits.

use crate::text::lexer::QUIET_NAN;
use sylvite_ir::eval::{float_value, float_word};
use sylvite_ir::{Type, constant_text};

/// `adapts` says whether a literal in its place would take the type `ty`.
pub(super) fn constant(ty: Type, word: u64, adapts: bool) -> String {
    match if ty.is_float() { float_literal(ty, word) } else { Some(constant_text(ty, word)) } {
        Some(literal) if adapts || matches!(ty, Type::BOOL | Type::I32 | Type::F32) => literal,
        Some(literal) => format!("{ty}({literal})"),
        None => format!("from_bits({ty}, {word:#x})"),
    }
}

/// Only one NaN has a literal.
fn float_literal(ty: Type, word: u64) -> Option<String> {
    let value = float_value(ty, word);
    if value.is_nan() {
        return (word == float_word(ty, QUIET_NAN)).then(|| "nan".to_owned());
    }
    // A literal is read as an f64 and then rounded, so the shortest digits of an f32 do not always do.
    let rounded = (0..9).filter_map(|digits| format!("{value:.digits$e}").parse().ok());
    let shortest = rounded.chain([value]).find(|&candidate| float_word(ty, candidate) == word)?;
    // 65504 is clearer than 65500, which is the same f16.
    Some(format!("{:?}", if value.fract() == 0.0 && value.abs() < 1e16 { value } else { shortest }))
}
