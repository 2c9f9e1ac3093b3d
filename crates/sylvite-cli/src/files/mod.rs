//! PNG, JPEG, TIFF and NumPy `.npy` files, as buffers; and `.syl` files, as pipelines.
//!
//! An image has the axes x, y and c, or x and y if it is grey. Its palette is expanded and its EXIF orientation
//! applied; a TIFF with several pages is refused. In a `.npy` file, x is the last axis.
//!
//! # Converting values
//!
//! In an image, `u8`, `u16`, `bool` and the float types are intensities, whose white is 255, 65535, true and 1.0.
//! A conversion between two of them is scaled, so `u8` to `f32` divides by 255, and `u8` to `u16` multiplies by 257.
//! Every other conversion keeps the value, and nothing in a `.npy` file is ever scaled.
//!
//! An input is converted only if converting back would give every one of its values again.

mod channels;
mod convert;
mod input;
mod jpeg;
mod npy;
mod output;
mod pixels;
mod png;
mod syl;
mod tiff;

pub use input::InputFile;
pub use output::{check_output, write_deep_output, write_output};
pub use syl::read_pipeline;

use std::path::Path;
use sylvite_runtime::{Error, Location};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Png,
    Jpeg,
    Tiff,
    Npy,
}

impl Format {
    fn name(self) -> &'static str {
        match self {
            Self::Png => "PNG",
            Self::Jpeg => "JPEG",
            Self::Tiff => "TIFF",
            Self::Npy => ".npy",
        }
    }
}

pub(crate) fn whole_file(path: &Path) -> Location {
    Location::new(path.to_string_lossy(), 0)
}

/// Another library's error, as ours.
fn cause(error: impl ToString) -> Error {
    Error::new(error.to_string().trim())
}
