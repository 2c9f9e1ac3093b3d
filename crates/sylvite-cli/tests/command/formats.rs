//! Files of each kind, and how they are fitted to a pipeline.

use crate::support::{COPY, Folder, extents, noise, pixel, values};
use sylvite::Buffer;

#[test]
fn lossless_formats_keep_every_channel() {
    for (size, from, to) in [
        (&[7, 5][..], "in.png", "out.tif"),
        (&[7, 5, 2], "in.png", "out.png"),
        (&[7, 5, 3], "in.tif", "out.npy"),
        (&[7, 5, 4], "in.npy", "out.png"),
    ] {
        let out = Folder::new(COPY).with(from, &noise(size)).result(from, to);
        assert_eq!((extents(&out), values::<u8>(&out)), (size.to_vec(), values(&noise(size))));
    }
}

#[test]
fn jpeg_is_read_and_written() {
    let flat = Buffer::from_fn(&[16, 8, 3], |at| 60 * at[2] as u8 + 40).unwrap();
    let out = Folder::new(COPY).with("in.jpg", &flat).result("in.jpg", "out.jpg");
    assert_eq!(extents(&out), [16, 8, 3]);
    assert!(values::<u8>(&out).iter().zip(values(&flat)).all(|(a, b)| a.abs_diff(b) <= 3));
}

#[test]
fn a_float_pipeline_keeps_the_depth_of_its_image() {
    let deep = Buffer::from_vec(&[3, 1], vec![1_u16, 30_000, 65_535]).unwrap();
    let folder = Folder::new(COPY.replace("u8", "f32")).with("16.png", &deep).with("8.png", &pixel(&[51]));
    assert_eq!(values::<u16>(&folder.result("16.png", "out.png")), values::<u16>(&deep));
    assert_eq!(values::<u8>(&folder.result("8.png", "out.png")), [51]);
    assert_eq!(values::<f32>(&folder.result("8.png", "out.npy")), [0.2]);
    Folder::new(COPY).with("16.png", &deep).assert_refused("16.png -o out.png", &["`image`", "u16", "--> 16.png"]);
}

#[test]
fn a_pipeline_for_rgb_takes_what_converts_without_loss() {
    let by_reading = "edge = repeat_edge(image)\noutput out(x, y) = edge(x, y, 0) + edge(x, y, 1) + edge(x, y, 2)";
    let copy = "output out(x, y, c) = image(x, y, c)";
    for (pipeline, expected) in [
        (by_reading.to_owned(), &[27_u8][..]),
        (format!("{copy}\nschedule {{ out.bound(c, 0, 3) }}"), &[9, 9, 9]),
        (format!("{copy}\nschedule {{ image.c.set_extent(3) }}"), &[9, 9, 9]),
    ] {
        let folder = || Folder::new(format!("input image: u8[x, y, c]\n{pipeline}"));
        for opaque in [&[9][..], &[9, 255], &[9, 9, 9, 255]] {
            assert_eq!(values::<u8>(&folder().with("in.png", &pixel(opaque)).result("in.png", "out.png")), expected);
        }
        for clear in [&[9, 128][..], &[9, 9, 9, 128]] {
            folder().with("in.png", &pixel(clear)).assert_refused("in.png -o out.png", &["not opaque", "--> in.png"]);
        }
    }
}

#[test]
fn a_pipeline_may_pick_out_one_channel() {
    for (channel, input, expected) in [(0, &[1, 2, 3, 4][..], 1), (1, &[7], 7), (3, &[1, 2, 3], 255)] {
        let folder = Folder::new(format!("input image: u8[x, y, c]\noutput out(x, y) = image(x, y, {channel})"));
        assert_eq!(values::<u8>(&folder.with("in.png", &pixel(input)).result("in.png", "out.png")), [expected]);
    }
}

#[test]
fn a_second_image_is_matched_to_the_first() {
    let folder =
        Folder::new("input a: u8[x, y, c]\ninput b: u8[x, y, c]\noutput out(x, y, c) = a(x, y, c) + b(x, y, c)");
    let folder = folder.with("rgb.png", &pixel(&[1, 2, 3])).with("grey.png", &pixel(&[10]));
    assert_eq!(values::<u8>(&folder.result("rgb.png grey.png", "out.png")), [11, 12, 13]);
    folder.assert_refused("grey.png rgb.png -o out.png", &["`b`", "colours would be lost", "--> rgb.png"]);
}

#[test]
fn channels_cannot_come_first() {
    let folder = Folder::new(COPY.replace("x, y, c", "c, x, y")).with("in.png", &noise(&[3, 3, 3]));
    folder.assert_refused("in.png -o out.png", &["channels first", "--> p.syl:1"]);
}

#[test]
fn buffers_are_laid_out_as_constraints_ask() {
    let image = noise(&[9, 4, 3]);
    let folder = Folder::new(format!("{COPY}schedule {{\nimage.x.set_stride(1)\nout.x.set_stride(3)\n}}"));
    assert_eq!(values::<u8>(&folder.with("in.png", &image).result("in.png", "out.png")), values::<u8>(&image));
}

#[test]
fn an_input_can_be_overwritten() {
    let folder = Folder::new(COPY.replace("= image", "= 255 - image")).with("in.png", &pixel(&[1, 2, 3]));
    assert_eq!(values::<u8>(&folder.result("in.png", "in.png")), [254, 253, 252]);
}

#[test]
fn pipelines_are_read_as_editors_save_them() {
    let text = format!("\u{feff}# Schärfe, 锐化\n\t{COPY}").replace('\n', "\r\n");
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [b"# Sch\xe4rfe\n", COPY.as_bytes()].concat();
    for bytes in [text.into_bytes(), utf16, latin1] {
        assert_eq!(values::<u8>(&Folder::new(bytes).with("in.png", &pixel(&[5])).result("in.png", "out.png")), [5]);
    }
}
