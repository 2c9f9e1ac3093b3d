//! Writing a file, whole or not at all.

use super::convert::{Meaning, convert, white};
use super::pixels::to_image;
use super::{Format, cause, jpeg, npy, png, tiff, whole_file};
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use sylvite_runtime::{ElementType, Error, Result, View};

/// Checks that [`write_output`] could write such a buffer to `path`, before time is spent on computing it.
pub fn check_output(path: &Path, element: ElementType, extents: &[i32]) -> Result<()> {
    Output::plan(path, element, extents).map(drop).map_err(|error| error.at(&whole_file(path)))
}

/// Writes a file in the format that its extension names. It replaces any old file only once it is whole.
///
/// | format | what it stores |
/// |---|---|
/// | `.png` | `u8` and `u16` as they are; floats and `bool` as `u8` |
/// | `.jpg`, `.jpeg` | `u8` at quality 95; `u16`, floats and `bool` as `u8`; an opaque alpha is dropped |
/// | `.tif`, `.tiff` | every type as it is, except `bool` as `u8`, and `f16` and `bf16` as `f32` |
/// | `.npy` | every type as it is, except `bf16` as `f32` |
///
/// An image needs x, y and perhaps 1 to 4 channels. Its values are [scaled](super#converting-values), so that floats
/// span 0 to 1, and are then rounded and clamped.
pub fn write_output(path: &Path, values: &View) -> Result<()> {
    Output::plan(path, values.element(), &values.extents())
        .and_then(|output| output.write(values))
        .map_err(|error| error.at(&whole_file(path)))
}

/// As [`write_output`], but a PNG stores floats as `u16`, which suits the result of a 16-bit image.
pub fn write_deep_output(path: &Path, values: &View) -> Result<()> {
    use ElementType::{BF16, F16, F32, F64, U16};
    let deepen = |output: Output| match (output.format, values.element()) {
        (Format::Png, F16 | BF16 | F32 | F64) => Output { stored: U16, ..output },
        _ => output,
    };
    Output::plan(path, values.element(), &values.extents())
        .and_then(|output| deepen(output).write(values))
        .map_err(|error| error.at(&whole_file(path)))
}

struct Output {
    /// The file to make or replace, with symbolic links followed.
    path: PathBuf,
    format: Format,
    stored: ElementType,
}

impl Output {
    fn plan(path: &Path, element: ElementType, extents: &[i32]) -> Result<Self> {
        let format = format_named_by(path)?;
        if format != Format::Npy {
            check_image_extents(format, extents)?;
        }
        Ok(Self { stored: stored_type(format, element)?, format, path: destination(path)? })
    }

    fn write(&self, values: &View) -> Result<()> {
        let mut buffer = match self.format {
            Format::Npy => values.to_buffer(&Vec::from_iter(0..values.dims().len()))?,
            _ => to_image(values)?,
        };
        if buffer.element() != self.stored {
            buffer = convert(&buffer, self.stored, Meaning::Intensity)?;
        }
        let result = replace(&self.path, |writer| match self.format {
            Format::Png => png::encode(&buffer, writer),
            Format::Jpeg => jpeg::encode(buffer, writer),
            Format::Tiff => tiff::encode(&buffer, writer),
            Format::Npy => npy::encode(&buffer, writer),
        });
        result.map_err(|error| error.context(format!("cannot write this {} file", self.format.name())))
    }
}

fn format_named_by(path: &Path) -> Result<Format> {
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("png") => Ok(Format::Png),
        Some("jpg" | "jpeg") => Ok(Format::Jpeg),
        Some("tif" | "tiff") => Ok(Format::Tiff),
        Some("npy") => Ok(Format::Npy),
        _ => Err(Error::new("the output's name does not say its format").help("end it in .png, .jpg, .tif or .npy")),
    }
}

fn check_image_extents(format: Format, extents: &[i32]) -> Result<()> {
    let needs = match *extents {
        [width, height] | [width, height, 1..=4] if width < 1 || height < 1 => "at least one pixel".to_owned(),
        [width, height] | [width, height, 1..=4] if format == Format::Jpeg && width.max(height) > jpeg::MAX_SIDE => {
            format!("sides of at most {}", jpeg::MAX_SIDE)
        }
        [_, _] | [_, _, 1..=4] => return Ok(()),
        _ => "x, y and perhaps 1 to 4 channels".to_owned(),
    };
    Err(Error::new(format!("the output has extents {extents:?}, but a {} needs {needs}", format.name()))
        .help("write a .npy file, which holds any shape"))
}

fn stored_type(format: Format, element: ElementType) -> Result<ElementType> {
    use ElementType::{BF16, Bool, F16, F32, U8, U16};
    match (format, element) {
        (Format::Npy, BF16) | (Format::Tiff, F16 | BF16) => Ok(F32),
        (Format::Tiff, Bool) => Ok(U8),
        (Format::Npy | Format::Tiff, _) | (Format::Png, U16) => Ok(element),
        _ if white(element).is_some() => Ok(U8),
        _ => Err(Error::new(format!("the output is {element}, which a {} cannot hold", format.name()))
            .help("cast it to u8 in the pipeline, or write a .tif or .npy file")),
    }
}

fn destination(path: &Path) -> Result<PathBuf> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(cause)?;
    if path.exists() && !path.is_file() {
        return Err(Error::new("the output exists, and is not an ordinary file").help("choose another name"));
    }
    if !path.parent().is_some_and(Path::is_dir) {
        return Err(Error::new("the output's directory does not exist").help("create it first"));
    }
    Ok(path)
}

/// Writes a temporary file beside `path`, and renames it.
fn replace(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
    let directory = path.parent().expect("`destination` checked the directory");
    // Created as any file is, and not privately as temporary files are.
    let create = |path: &Path| File::create_new(path);
    let temporary = tempfile::Builder::new().prefix(".sylvite-").make_in(directory, create).map_err(cause)?;
    let file = temporary.as_file();
    if let Ok(old) = fs::metadata(path) {
        file.set_permissions(old.permissions()).map_err(cause)?;
    }
    let mut writer = BufWriter::new(file);
    write(&mut writer)?;
    writer.flush().and_then(|()| file.sync_all()).map_err(cause)?;
    drop(writer);
    temporary.persist(path).map(drop).map_err(|error| cause(error.error))
}
