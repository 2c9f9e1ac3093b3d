//! TIFF files. They use the library behind `image` directly, because `image` has no grey floats or signed integers.

use super::cause;
use super::pixels::{channel_count, new_image, size, to_image, upright};
use image::metadata::Orientation;
use std::io::{Cursor, Seek, Write};
use sylvite_runtime::{Buffer, ElementType, Error, Result};
use tiff::decoder::{BufferLayoutPreference, Decoder};
use tiff::encoder::{TiffEncoder, TiffKind, TiffKindBig, TiffKindStandard};
use tiff::tags::{CompressionMethod, ExtraSamples, PhotometricInterpretation, SampleFormat, Tag};
use tiff::{ColorType, TiffResult};

type Reader = Decoder<Cursor<Vec<u8>>>;

pub(super) fn decode(bytes: Vec<u8>) -> Result<Buffer> {
    let mut reader = open(bytes)?;
    check_single_page(&mut reader)?;
    let orientation = reader.find_tag_unsigned(Tag::Orientation).map_err(cause)?.and_then(Orientation::from_exif);
    let interpretation = reader.find_tag_unsigned(Tag::PhotometricInterpretation).map_err(cause)?;
    let image = if interpretation == Some(PhotometricInterpretation::RGBPalette.to_u16()) {
        read_with_palette(reader)?
    } else {
        read_samples(&mut reader, true)?
    };
    upright(image, orientation.unwrap_or(Orientation::NoTransforms))
}

/// A later image that is marked as a thumbnail or a mask is not a page.
fn check_single_page(reader: &mut Reader) -> Result<()> {
    const THUMBNAIL_OR_MASK: u32 = 0b101;
    while reader.more_images() {
        reader.next_image().map_err(cause)?;
        if reader.find_tag_unsigned(Tag::NewSubfileType).map_err(cause)?.unwrap_or(0u32) & THUMBNAIL_OR_MASK == 0 {
            return Err(Error::new("it has several pages, and all but the first would be lost")
                .help("save one page, or save the stack as .npy"));
        }
    }
    reader.seek_to_image(0).map_err(cause)
}

fn open(bytes: Vec<u8>) -> Result<Reader> {
    // No strip is longer than the file, however long the file is.
    let mut limits = tiff::decoder::Limits::default();
    limits.intermediate_buffer_size = limits.intermediate_buffer_size.max(bytes.len());
    Ok(Decoder::new(Cursor::new(bytes)).map_err(cause)?.with_limits(limits))
}

/// Samples of less than a byte are given a byte each, and scaled to fill it if they are `intensities`.
fn read_samples(reader: &mut Reader, intensities: bool) -> Result<Buffer> {
    let (colour, layout) = (reader.colortype().map_err(cause)?, reader.image_buffer_layout().map_err(cause)?);
    let unsupported = || {
        Error::new(format!("its samples are {colour:?} of {:?}, which is not supported", layout.sample_format))
            .help("save it as grey or RGB, with 8, 16 or 32 bits a sample")
    };
    let (bits, channels) = (usize::from(colour.bit_depth()), i32::from(colour.num_samples()));
    let dimensions = reader.dimensions().map_err(cause)?;
    if let (ColorType::Gray(1 | 2 | 4), SampleFormat::Uint) = (colour, layout.sample_format) {
        return read_packed(reader, dimensions, bits, if intensities { 255 / ((1 << bits) - 1) } else { 1 });
    }
    if !matches!(colour, ColorType::Gray(_) | ColorType::RGB(_) | ColorType::RGBA(_) | ColorType::Multiband { .. }) {
        return Err(unsupported());
    }
    let fits =
        |&element: &ElementType| sample_format(element) == Some(layout.sample_format) && 8 * element.bytes() == bits;
    let mut image =
        new_image(ElementType::ALL.iter().copied().find(fits).ok_or_else(unsupported)?, dimensions, channels)?;
    if layout.planes == 1 {
        read_into(reader, &layout, &mut image)?;
        return Ok(image);
    }
    let mut planes = Buffer::zeros(image.element(), &image.view().extents())?;
    read_into(reader, &layout, &mut planes)?;
    to_image(&planes.view())
}

fn read_into(reader: &mut Reader, layout: &BufferLayoutPreference, buffer: &mut Buffer) -> Result<()> {
    if layout.complete_len < buffer.as_bytes().len() {
        return Err(Error::new("it has fewer samples than its colours need"));
    }
    reader.read_image_bytes(buffer.as_mut_bytes()?).map_err(cause)
}

fn read_packed(reader: &mut Reader, (width, height): (u32, u32), bits: usize, scale: u8) -> Result<Buffer> {
    let (mut image, per_byte) = (new_image(ElementType::U8, (width, height), 1)?, 8 / bits);
    let row_bytes = width.div_ceil(per_byte as u32);
    let mut packed = new_image(ElementType::U8, (row_bytes, height), 1)?;
    reader.read_image_bytes(packed.as_mut_bytes()?).map_err(cause)?;
    for (row, packed) in
        image.as_mut_bytes()?.chunks_mut(width as usize).zip(packed.as_bytes().chunks(row_bytes as usize))
    {
        for (x, sample) in row.iter_mut().enumerate() {
            *sample = (packed[x / per_byte] << (x % per_byte * bits) >> (8 - bits)) * scale;
        }
    }
    Ok(image)
}

fn read_with_palette(mut reader: Reader) -> Result<Buffer> {
    let palette = reader.get_tag_u16_vec(Tag::ColorMap).map_err(cause)?;
    let indices = read_samples(&mut relabel_as_grey(reader)?, false)?;
    if indices.dims().len() != 2 || indices.element() != ElementType::U8 {
        return Err(Error::new("a palette with alpha or with over 256 colours is not supported").help("save it as RGB"));
    }
    // A palette has 16 bits, but nearly all hold 8-bit colours, times 256 or 257.
    let is_narrow = [256, 257].iter().any(|factor| palette.iter().all(|entry| entry % factor == 0));
    let element = if is_narrow { ElementType::U8 } else { ElementType::U16 };
    let (mut image, colours) = (new_image(element, size(&indices.view()), 3)?, palette.len() / 3);
    if indices.as_bytes().iter().any(|&index| usize::from(index) >= colours) {
        return Err(Error::new("its palette is too short"));
    }
    let palette = &palette;
    let samples =
        indices.as_bytes().iter().flat_map(|&index| [0, 1, 2].map(|c| palette[c * colours + usize::from(index)]));
    if is_narrow {
        image.as_mut_slice()?.iter_mut().zip(samples).for_each(|(sample, value)| *sample = (value >> 8) as u8);
    } else {
        image.as_mut_slice()?.iter_mut().zip(samples).for_each(|(sample, value)| *sample = value);
    }
    Ok(image)
}

/// The library refuses palette images, but will give their indices if the directory says that they are grey.
fn relabel_as_grey(mut reader: Reader) -> Result<Reader> {
    let directory = reader.ifd_pointer().map_or(0, |pointer| pointer.0 as usize);
    let mut bytes = std::mem::take(reader.inner().get_mut());
    let tag = Tag::PhotometricInterpretation.to_u16();
    let tag = if bytes[0] == b'I' { tag.to_le_bytes() } else { tag.to_be_bytes() };
    let is_big_tiff = bytes[2..4].contains(&43);
    let (first_entry, entry_bytes, value_at) = if is_big_tiff { (8, 20, 12) } else { (2, 12, 8) };
    let mut entries = bytes[directory + first_entry..].chunks_exact_mut(entry_bytes);
    for byte in entries.find(|entry| entry.starts_with(&tag)).into_iter().flat_map(|entry| &mut entry[value_at..]) {
        if u16::from(*byte) == PhotometricInterpretation::RGBPalette.to_u16() {
            *byte = PhotometricInterpretation::BlackIsZero.to_u16() as u8;
        }
    }
    open(bytes)
}

/// How TIFF describes a type, if it has that type.
fn sample_format(element: ElementType) -> Option<SampleFormat> {
    use ElementType::*;
    match element {
        U8 | U16 | U32 | U64 => Some(SampleFormat::Uint),
        I8 | I16 | I32 | I64 => Some(SampleFormat::Int),
        F16 | F32 | F64 => Some(SampleFormat::IEEEFP),
        Bool | BF16 => None,
    }
}

/// `image` has a type that TIFF has, and 1 to 4 channels.
pub(super) fn encode(image: &Buffer, writer: impl Write + Seek) -> Result<()> {
    // An ordinary TIFF has 32-bit offsets, and its directory follows the samples.
    let result = if image.as_bytes().len() < (u32::MAX - 4096) as usize {
        write::<TiffKindStandard>(image, writer)
    } else {
        write::<TiffKindBig>(image, writer)
    };
    result.map_err(cause)
}

fn write<K: TiffKind>(image: &Buffer, writer: impl Write + Seek) -> TiffResult<()> {
    let ((width, height), channels) = (size(&image.view()), channel_count(&image.view()) as usize);
    let format = sample_format(image.element()).expect("the image has a type that TIFF has");
    let interpretation =
        if channels < 3 { PhotometricInterpretation::BlackIsZero } else { PhotometricInterpretation::RGB };
    let mut encoder = TiffEncoder::<_, K>::new_generic(writer)?;
    let mut directory = encoder.image_directory()?;
    let offset = directory.write_data(image.as_bytes())?;
    // What follows must start at an even offset.
    directory.write_data(&[0_u8][..image.as_bytes().len() % 2])?;
    directory.write_tag(Tag::ImageWidth, width)?;
    directory.write_tag(Tag::ImageLength, height)?;
    directory.write_tag(Tag::BitsPerSample, &vec![8 * image.element().bytes() as u16; channels][..])?;
    directory.write_tag(Tag::Compression, CompressionMethod::None.to_u16())?;
    directory.write_tag(Tag::PhotometricInterpretation, interpretation.to_u16())?;
    directory.write_tag(Tag::StripOffsets, K::convert_offset(offset)?)?;
    directory.write_tag(Tag::SamplesPerPixel, channels as u16)?;
    directory.write_tag(Tag::RowsPerStrip, height)?;
    directory.write_tag(Tag::StripByteCounts, K::convert_offset(image.as_bytes().len() as u64)?)?;
    directory.write_tag(Tag::SampleFormat, &vec![format.to_u16(); channels][..])?;
    if matches!(channels, 2 | 4) {
        directory.write_tag(Tag::ExtraSamples, ExtraSamples::UnassociatedAlpha.to_u16())?;
    }
    directory.finish()
}
