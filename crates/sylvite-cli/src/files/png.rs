//! PNG files.

use super::cause;
use super::pixels::{channel_count, new_image, size, upright};
use image::codecs::png::{PngDecoder, PngEncoder};
use image::{ColorType, ImageDecoder, ImageEncoder, Limits};
use std::io::{Cursor, Write};
use sylvite_runtime::{Buffer, ElementType, Result};

pub(super) fn decode(bytes: &[u8]) -> Result<Buffer> {
    // The limits bound the decoder's own memory, and not the image's.
    let mut decoder = PngDecoder::with_limits(Cursor::new(bytes), Limits::default()).map_err(cause)?;
    let (colour, orientation) = (decoder.color_type(), decoder.orientation().map_err(cause)?);
    let element = if colour.bytes_per_pixel() == colour.channel_count() { ElementType::U8 } else { ElementType::U16 };
    let mut image = new_image(element, decoder.dimensions(), colour.channel_count().into())?;
    decoder.read_image(image.as_mut_bytes()?).map_err(cause)?;
    upright(image, orientation)
}

/// `image` is `u8` or `u16`, with 1 to 4 channels.
pub(super) fn encode(image: &Buffer, writer: impl Write) -> Result<()> {
    let colours = match image.element() {
        ElementType::U8 => [ColorType::L8, ColorType::La8, ColorType::Rgb8, ColorType::Rgba8],
        _ => [ColorType::L16, ColorType::La16, ColorType::Rgb16, ColorType::Rgba16],
    };
    let ((width, height), colour) = (size(&image.view()), colours[channel_count(&image.view()) as usize - 1]);
    PngEncoder::new(writer).write_image(image.as_bytes(), width, height, colour.into()).map_err(cause)
}
