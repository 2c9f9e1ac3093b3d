//! Mistakes name their cause, file and line.

use crate::support::{COPY, Folder, noise, values};
use std::fs;

fn with_image(pipeline: &str) -> Folder {
    Folder::new(format!("input image: u8[x, y]\n{pipeline}\n")).with("in.png", &noise(&[8, 6]))
}

#[test]
fn a_missing_boundary_condition_suggests_a_size_that_works() {
    let folder = with_image("rows(x, y) = image(x - 1, y) ^ image(x + 1, y)\noutput out(x, y) = rows(x, y + 2)");
    let cause = "`rows` reads `image` at x = -1, but `image` covers x in 0..=7\n  --> p.syl:2\nhelp: ";
    folder.assert_refused("in.png -o out.png", &[cause, "repeat_edge(image)", "`--size 6x4+1+0`"]);
    let (image, out) = (values::<u8>(&folder.read("in.png")), folder.result("in.png --size 6x4+1+0", "out.png"));
    assert_eq!(values::<u8>(&out)[0], image[16] ^ image[18]);

    with_image("output half(x, y) = image(2 * x, 2 * y)").assert_refused("in.png -o out.png", &["`--size 4x3`"]);
}

#[test]
fn a_cycle() {
    with_image("f(x, y) = g(x, y)\ng(x, y) = f(x, y)\noutput out(x, y) = g(x, y)")
        .assert_refused("in.png -o out.png", &["`f`", "`g`", "--> p.syl:2"]);
}

#[test]
fn a_type_mismatch() {
    with_image("output out(x, y) = image(x, y)\nout(x, 0) = 0.5 * image(x, 0)")
        .assert_refused("in.png -o out.png", &["u8", "f32", "--> p.syl:3"]);
}

#[test]
fn an_illegal_compute_at_lists_the_legal_places() {
    let algorithm = "f(x, y) = image(x, y)\ng(x, y) = f(x, y)\noutput out(x, y) = f(x, y) + g(x, y)";
    with_image(&format!("{algorithm}\nschedule {{\ng.compute_at(out, y)\nf.compute_at(out, x)\n}}"))
        .assert_refused("in.png -o out.png", &["`f`", "--> p.syl:7", "compute_root()", "compute_at(out, y)"]);
}

#[test]
fn a_syntax_error() {
    with_image("\noutput out(x, y) = image(x, y) + * 2").assert_refused("in.png -o out.png", &["`*`", "--> p.syl:3"]);
}

#[test]
fn a_corrupt_image() {
    let folder = Folder::new(COPY).with("in.png", &noise(&[20, 20, 3]));
    fs::write(folder.path("in.png"), &fs::read(folder.path("in.png")).unwrap()[..200]).unwrap();
    folder.assert_refused("in.png -o out.png", &["cannot read this PNG file", "--> in.png"]);
}

#[test]
fn an_image_in_place_of_the_pipeline() {
    let folder = with_image("");
    fs::copy(folder.path("in.png"), folder.path("p.syl")).unwrap();
    folder.assert_refused("in.png -o out.png", &["not a text file", "--> p.syl"]);
}

#[test]
fn missing_files() {
    let folder = with_image("output out(x, y) = image(x, y)");
    folder.assert_refused("absent.png -o out.png", &["cannot read the file", "--> absent.png"]);
    folder.assert_refused("-o out.png", &["1 input, but the command names 0 input files", "`image`"]);
    folder.assert_refused("in.png -o absent/out.png", &["directory does not exist"]);
    fs::remove_file(folder.path("p.syl")).unwrap();
    folder.assert_refused("in.png -o out.png", &["cannot read the pipeline", "--> p.syl"]);
}

#[test]
fn a_failed_run_leaves_the_old_output() {
    with_image("output out(x, y) = require(y < 5, image(x, y), \"too far down\")")
        .assert_refused("in.png -o in.png", &["too far down"]);
}

#[test]
fn closed_pipes_cause_no_panic() {
    let folder = with_image("output out(x, y) = print(image(x, y))");
    for (arguments, code) in [("in.png -o out.png --time", 0), ("absent.png -o out.png", 1), ("--help", 0)] {
        let writer = std::io::pipe().unwrap().1;
        let status = folder.command(arguments).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(code), "{arguments}");
    }
}
