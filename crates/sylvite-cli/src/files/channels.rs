//! Changing an image between grey, grey with alpha, RGB and RGBA, where nothing is lost.

use super::convert::{Meaning, convert};
use super::pixels::{channel_count, new_image, size};
use sylvite_runtime::{Buffer, Error, Result, View};

/// `image`, which is in the layout of images, with `wanted` channels.
pub(super) fn with_channels(image: Buffer, wanted: i32) -> Result<Buffer> {
    let count = channel_count(&image.view());
    if count == wanted {
        return Ok(image);
    }
    let refusal = |why| Error::new(format!("the image is {} and cannot become {}: {why}", name(count), name(wanted)));
    if !(1..=4).contains(&count) || !(1..=4).contains(&wanted) {
        return Err(refusal("only grey, RGB and alpha are converted"));
    }
    let white = convert(&Buffer::from_vec(&[], vec![true])?, image.element(), Meaning::Intensity)?;
    let changed = rearrange(&image, wanted, &white)?;
    let restored = rearrange(&changed, count, &white)?;
    if restored.as_bytes() == image.as_bytes() {
        return Ok(changed);
    }
    let plane = |image: &Buffer| channel(image, count - 1)?.to_buffer(&[0, 1]);
    Err(if has_alpha(count) && plane(&restored)?.as_bytes() != plane(&image)?.as_bytes() {
        refusal("it is not opaque").help("blend it with a background first, or keep its alpha channel")
    } else {
        refusal("its colours would be lost").help("convert it to grey first, or give the pipeline a channel axis")
    })
}

fn name(channels: i32) -> String {
    match channels {
        1 => "grey".into(),
        2 => "grey with alpha".into(),
        3 => "RGB".into(),
        4 => "RGBA".into(),
        _ => format!("one of {channels} channels"),
    }
}

fn has_alpha(channels: i32) -> bool {
    matches!(channels, 2 | 4)
}

fn channel(image: &Buffer, index: i32) -> Result<View<'_>> {
    if image.dims().len() == 2 { Ok(image.view()) } else { image.view().slice(2, index) }
}

/// Takes grey from red and colours from grey, and drops alpha or makes it `white`.
fn rearrange(image: &Buffer, wanted: i32, white: &Buffer) -> Result<Buffer> {
    let count = channel_count(&image.view());
    let mut result = new_image(image.element(), size(&image.view()), wanted)?;
    if has_alpha(wanted) && !has_alpha(count) {
        let white = white.as_bytes();
        result.as_mut_bytes()?.chunks_exact_mut(white.len()).for_each(|sample| sample.copy_from_slice(white));
    }
    for index in 0..wanted {
        let source = match has_alpha(wanted) && index == wanted - 1 {
            true if has_alpha(count) => count - 1,
            true => continue,
            false if count < 3 => 0,
            false => index,
        };
        let mut target = if wanted == 1 { result.view_mut() } else { result.view_mut().slice(2, index)? };
        target.copy_from(&channel(image, source)?)?;
    }
    Ok(result)
}
