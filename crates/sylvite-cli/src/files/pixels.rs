//! The layout that images have in memory: interleaved, upright, and without a channel axis if grey.

use image::metadata::Orientation;
use sylvite_runtime::{Buffer, ElementType, Result, View};

const GREY: &[usize] = &[0, 1];
const INTERLEAVED: &[usize] = &[2, 0, 1];

/// A black image.
pub(super) fn new_image(element: ElementType, (width, height): (u32, u32), channels: i32) -> Result<Buffer> {
    let too_large = |_| super::cause(format!("an image of {width}x{height} is too large"));
    let (width, height) = (width.try_into().map_err(too_large)?, height.try_into().map_err(too_large)?);
    match channels {
        1 => Buffer::with_order(element, &[width, height], GREY),
        _ => Buffer::with_order(element, &[width, height, channels], INTERLEAVED),
    }
}

pub(super) fn size(image: &View) -> (u32, u32) {
    (image.dims()[0].extent.unsigned_abs(), image.dims()[1].extent.unsigned_abs())
}

pub(super) fn channel_count(image: &View) -> i32 {
    image.dims().get(2).map_or(1, |dim| dim.extent)
}

/// A copy of a view that has x, y and perhaps c, in the layout of images and with coordinates from 0.
pub(super) fn to_image(view: &View) -> Result<Buffer> {
    let view = (0..view.dims().len()).try_fold(view.clone(), |view, axis| view.translate(axis, 0))?;
    match view.extents()[..] {
        [_, _] => view.to_buffer(GREY),
        [_, _, 1] => view.slice(2, 0)?.to_buffer(GREY),
        _ => view.to_buffer(INTERLEAVED),
    }
}

/// Turns an image the way that its EXIF orientation asks.
pub(super) fn upright(image: Buffer, orientation: Orientation) -> Result<Buffer> {
    let (transposed, flipped): (bool, &[usize]) = match orientation {
        Orientation::NoTransforms => return Ok(image),
        Orientation::FlipHorizontal => (false, &[0]),
        Orientation::FlipVertical => (false, &[1]),
        Orientation::Rotate180 => (false, &[0, 1]),
        Orientation::Rotate90FlipH => (true, &[]),
        Orientation::Rotate90 => (true, &[0]),
        Orientation::Rotate270 => (true, &[1]),
        Orientation::Rotate270FlipH => (true, &[0, 1]),
    };
    let order = if transposed { [1, 0, 2] } else { [0, 1, 2] };
    let view = image.view().permute(&order[..image.dims().len()])?;
    to_image(&flipped.iter().try_fold(view, |view, &axis| view.flip(axis))?)
}
