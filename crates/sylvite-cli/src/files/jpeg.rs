//! JPEG files.

use super::cause;
use super::channels::with_channels;
use super::pixels::{channel_count, new_image, size, upright};
use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{ExtendedColorType, ImageEncoder};
use std::io::Write;
use sylvite_runtime::{Buffer, ElementType, Error, Result};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

/// The longest side that common decoders accept.
pub(super) const MAX_SIDE: i32 = 65500;

const QUALITY: u8 = 95;

/// A block of 8x8 pixels takes at least one bit.
const MAX_PIXELS_PER_BYTE: usize = 8 * 64;

/// This uses the decoder behind `image` directly, because `image` lets it fill a damaged file's gaps with grey.
pub(super) fn decode(bytes: &[u8]) -> Result<Buffer> {
    let options = DecoderOptions::default().set_strict_mode(true).set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers().map_err(cause)?;
    let (width, height) = decoder.dimensions().expect("the headers are decoded");
    if width * height / MAX_PIXELS_PER_BYTE > bytes.len() {
        return Err(Error::new(format!("it is too short for an image of {width}x{height}")));
    }
    let colour = decoder.input_colorspace().filter(|&colour| colour == ColorSpace::Luma).unwrap_or(ColorSpace::RGB);
    decoder.set_options(options.jpeg_set_out_colorspace(colour));
    let orientation = decoder.exif().and_then(|exif| Orientation::from_exif_chunk(exif));
    let mut image = new_image(ElementType::U8, (width as u32, height as u32), colour.num_components() as i32)?;
    decoder.decode_into(image.as_mut_bytes()?).map_err(cause)?;
    upright(image, orientation.unwrap_or(Orientation::NoTransforms))
}

/// `image` is `u8`, with 1 to 4 channels. JPEG has no alpha, so it must be opaque.
pub(super) fn encode(image: Buffer, writer: impl Write) -> Result<()> {
    let (width, height) = size(&image.view());
    let (channels, colour) =
        if channel_count(&image.view()) < 3 { (1, ExtendedColorType::L8) } else { (3, ExtendedColorType::Rgb8) };
    let image =
        with_channels(image, channels).map_err(|error| error.help("write a PNG or a TIFF, which keep alpha"))?;
    JpegEncoder::new_with_quality(writer, QUALITY).write_image(image.as_bytes(), width, height, colour).map_err(cause)
}
