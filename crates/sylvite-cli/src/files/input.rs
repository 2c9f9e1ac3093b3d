//! Reading a file, and fitting it to a pipeline's input.

use super::channels::with_channels;
use super::convert::{Meaning, convert_exactly};
use super::pixels::channel_count;
use super::{Format, cause, jpeg, npy, png, tiff, whole_file};
use std::fs::File;
use std::io::Read;
use std::path::Path;
use sylvite_runtime::{Buffer, ElementType, Error, Location, Result};

/// The contents of an image or array file.
#[derive(Clone, Debug)]
pub struct InputFile {
    buffer: Buffer,
    format: Format,
    location: Location,
}

impl InputFile {
    /// Reads a file, whose format is told by its content and not its name.
    pub fn read(path: &Path) -> Result<Self> {
        let location = whole_file(path);
        let (buffer, format) = decode(path).map_err(|error| error.at(&location))?;
        Ok(Self { buffer, format, location })
    }

    /// The values as the file holds them.
    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    /// Whether the file is an image, and not a `.npy` array.
    pub fn is_image(&self) -> bool {
        self.format != Format::Npy
    }

    /// The values as `element` with `rank` axes, or an error if that would lose anything.
    ///
    /// Types convert by [the module's rule](super#converting-values). Last axes of extent 1 are added and removed.
    /// An image is given `channels` channels, if the pipeline needs a certain number, or one if it has no axis for
    /// them: grey is repeated and an opaque alpha added, and either is undone where the pixels allow.
    pub fn fit(self, element: ElementType, rank: usize, channels: Option<i32>) -> Result<Buffer> {
        let (mut buffer, mut meaning) = (self.buffer, Meaning::Number);
        let at_file = |error: Error| error.at(&self.location);
        if self.format != Format::Npy {
            let channels = if rank < 3 { 1 } else { channels.unwrap_or(channel_count(&buffer.view())) };
            buffer = with_channels(buffer, channels).map_err(at_file)?;
            meaning = Meaning::Intensity;
        }
        with_rank(buffer, rank).and_then(|buffer| convert_exactly(buffer, element, meaning)).map_err(at_file)
    }
}

fn decode(path: &Path) -> Result<(Buffer, Format)> {
    let unreadable = |error| cause(error).context("cannot read the file");
    let (mut file, mut bytes) = (File::open(path).map_err(unreadable)?, Vec::new());
    file.by_ref().take(8).read_to_end(&mut bytes).map_err(unreadable)?;
    let format = match bytes[..] {
        [0x89, b'P', b'N', b'G', ..] => Format::Png,
        [0xff, 0xd8, 0xff, ..] => Format::Jpeg,
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Format::Tiff,
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Format::Npy,
        [] => return Err(Error::new("the file is empty")),
        _ => return Err(Error::new("the file is not PNG, JPEG, TIFF or .npy").help("convert it to one of those")),
    };
    // An array goes straight into its buffer, and so is never in memory twice.
    if format != Format::Npy {
        file.read_to_end(&mut bytes).map_err(unreadable)?;
    }
    let buffer = match format {
        Format::Png => png::decode(&bytes),
        Format::Jpeg => jpeg::decode(&bytes),
        Format::Tiff => tiff::decode(bytes),
        Format::Npy => npy::decode(bytes.chain(file)),
    };
    Ok((buffer.map_err(|error| error.context(format!("cannot read this {} file", format.name())))?, format))
}

fn with_rank(buffer: Buffer, rank: usize) -> Result<Buffer> {
    let mut view = buffer.view();
    let extents = view.extents();
    if extents.len() == rank {
        return Ok(buffer);
    }
    if extents.iter().skip(rank).any(|&extent| extent != 1) {
        let axes = extents.len();
        return Err(Error::new(format!("the file has {axes} axes, with extents {extents:?}, but {rank} are wanted"))
            .help(format!("give the pipeline's input {axes} axes")));
    }
    for _ in rank..extents.len() {
        view = view.slice(rank, 0)?;
    }
    for axis in extents.len()..rank {
        view = view.embed(axis, 0)?;
    }
    view.to_buffer(&Vec::from_iter(0..rank))
}
