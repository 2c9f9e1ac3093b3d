//! `--set`, `--size`, `--time` and several `-o`.

use crate::support::{Folder, extents, noise, pixel, values};

#[test]
fn settings_are_parsed_by_type() {
    let folder = Folder::new(
        "param on: bool\nparam big: u64 = 0\nparam step: i8 = 1 in -5..=5\nparam gain: f32 = 1.0\n\
         output out() = (select(on, big, 0), step * gain)",
    );
    folder.run("--set on=true --set big=18446744073709551615 --set step=-2 --set gain=2.5e-1 -o a.npy -o b.npy");
    assert_eq!((values(&folder.read("a.npy")), values(&folder.read("b.npy"))), (vec![u64::MAX], vec![-0.5_f32]));
    for (settings, parts) in [
        ("", &["`on` has no default", "--> p.syl:1", "--set on=VALUE"][..]),
        ("--set on=maybe", &["true or false"]),
        ("--set on=1 --set on=0", &["set twice"]),
        ("--set on", &["NAME=VALUE"]),
        ("--set no=1", &["no parameter `no`", "`on`, `big`, `step`, `gain`"]),
        ("--set on=1 --set step=1.5", &["`step` has type i8", "from -128 to 127", "--> p.syl:3"]),
        ("--set on=1 --set step=6", &["at most 5", "--> p.syl:3"]),
        ("--set on=1 --set gain=1,5", &["cannot be `1,5`"]),
        ("--set on=1 --set gain=1e50", &["cannot be `1e50`"]),
    ] {
        folder.assert_refused(&format!("{settings} -o a.npy -o b.npy"), parts);
    }
}

#[test]
fn a_pipeline_without_inputs_needs_a_size() {
    let folder = Folder::new("output ramp(x, y, z, w) = x + 10 * y + 100 * z + 1000 * w");
    let out = folder.result("--size 2x1x1x2-1+3", "out.npy");
    assert_eq!((extents(&out), values(&out)), (vec![2, 1, 1, 2], vec![29, 30, 1029, 1030]));
    folder.assert_refused("-o out.npy", &["`ramp` along x", "--size", "--> p.syl:1"]);
    folder.assert_refused("-o out.npy --size 2x2", &["`ramp` along z"]);
    folder.assert_refused("-o out.npy --size 1x1x1x1x1", &["more axes than `ramp`"]);
    folder.assert_refused("-o out.npy --size 640,480", &["640x480"]);
    folder.assert_refused("-o out.npy --size 2000000000x2000000000x9x9", &["`ramp`"]);
}

#[test]
fn axes_that_a_size_leaves_out_follow_the_input() {
    let folder = Folder::new("input image: u8[x, y, c]\noutput out(x, y, c) = image(x / 2, y / 2, c)");
    assert_eq!(extents(&folder.with("in.png", &noise(&[4, 3, 3])).result("in.png --size 8x6", "out.png")), [8, 6, 3]);
}

#[test]
fn constraints_size_an_output() {
    let folder = Folder::new(
        "input image: u8[x, y]\nparam zoom: i32 = 2\noutput out(x, y, c) = image(x / zoom, 0) + u8(c)\n\
         schedule {\nout.y.set_extent(out.x.extent + 1)\nout.bound(x, 0, zoom * image.x.extent).bound(c, 0, 3)\n}",
    );
    let folder = folder.with("in.png", &noise(&[4, 3]));
    assert_eq!(extents(&folder.result("in.png --set zoom=3", "out.png")), [12, 13, 3]);
    folder.assert_refused("in.png --size 5x6 -o out.png", &["constrained to be 8", "--> p.syl:6"]);
}

#[test]
fn each_output_and_tuple_value_has_a_file() {
    let pipeline = "input image: u8[x, y]\noutput pair(x, y) = (image(x, y), image(x, y) + 1)\noutput ramp(i) = i";
    let folder = Folder::new(pipeline).with("in.png", &pixel(&[7]));
    folder.assert_refused("in.png -o a.png", &["3 outputs", "`pair[0]`, `pair[1]`, `ramp`"]);
    folder.assert_refused("in.png -o a.png -o ./a.png -o c.npy", &["one file"]);
    folder.assert_refused("in.png -o a.png -o b.png -o c.png", &["--> c.png"]);
    folder.assert_refused("in.png -o a.png -o b.png -o c.npy --size 1 --size 1", &["once for each"]);
    folder.run("in.png -o a.png -o b.tif -o c.npy --size 1x1 --size 1x1 --size 3");
    assert_eq!([values::<u8>(&folder.read("a.png")), values(&folder.read("b.tif"))], [[7], [8]]);
    assert_eq!(values::<i32>(&folder.read("c.npy")), [0, 1, 2]);
}

#[test]
fn timing_is_printed_and_leaves_the_result_alone() {
    let folder = Folder::new("output out(x) = undef(i32)\nout(x) += 1");
    assert_eq!(folder.run("--size 2 -o out.npy"), "");
    let report = folder.run("--size 2 -o out.npy --time");
    assert_eq!(Vec::from_iter(report.lines().filter_map(|line| line.split(' ').next())), ["compile", "run"]);
    assert_eq!(values::<i32>(&folder.read("out.npy")), [1, 1]);
}
