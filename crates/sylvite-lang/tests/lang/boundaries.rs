//! The five boundary conditions.

use crate::run::{check, outcome, row, snapshot};
use sylvite_runtime::Buffer;

/// Reads from 7 before an input that starts at 3.
#[track_caller]
fn check_input(condition: &str, values: &[u8], expected: &str) {
    let source = format!("input a: u8[x]\nedge = {condition}\noutput f(x) = edge(x - 4)");
    assert_eq!(outcome(snapshot(&source), &[&row(values).with_mins(&[3]).unwrap()], &[17]), expected);
}

#[test]
fn on_an_input() {
    check_input("repeat_edge(a)", &[1, 2, 3], "1 1 1 1 1 1 1 1 2 3 3 3 3 3 3 3 3");
    check_input("repeat_image(a)", &[1, 2, 3], "3 1 2 3 1 2 3 1 2 3 1 2 3 1 2 3 1");
    check_input("mirror_image(a)", &[1, 2, 3], "1 1 2 3 3 2 1 1 2 3 3 2 1 1 2 3 3");
    check_input("mirror_interior(a)", &[1, 2, 3], "2 3 2 1 2 3 2 1 2 3 2 1 2 3 2 1 2");
    check_input("constant_exterior(a, 9)", &[1, 2, 3], "9 9 9 9 9 9 9 1 2 3 9 9 9 9 9 9 9");
    check_input("repeat_edge(a, (4, 2))", &[1, 2, 3], "2 2 2 2 2 2 2 2 2 3 3 3 3 3 3 3 3");
}

#[test]
fn on_one_element() {
    for kind in ["repeat_edge", "repeat_image", "mirror_image", "mirror_interior"] {
        check_input(&format!("{kind}(a)"), &[5], &["5"; 17].join(" "));
    }
}

#[test]
fn on_some_axes_of_a_function() {
    let ramp = "ramp(x, y) = 10 * y + x\n";
    check(&format!("{ramp}edge = repeat_edge(ramp, (1, 2))\noutput f(x) = edge(x, x)"), 4, "1 11 22 32");
    check(&format!("{ramp}edge = repeat_image(ramp, (), (0, 2))\noutput f(x) = edge(x, x)"), 4, "0 11 2 13");
    check(
        &format!("{ramp}edge = constant_exterior(ramp, -x, (1, 9), (0, 3))\noutput f(x) = edge(x, x)"),
        4,
        "0 11 22 -3",
    );
}

#[test]
fn on_a_tuple() {
    check("pair(x) = (x, 0.5)\noutput f = constant_exterior(pair, (7, 8), (1, 1))", 3, "7 1 7 | 8.0 0.5 8.0");
    check("pair(x) = (x, 0.5)\noutput f = constant_exterior(pair, 0, (1, 1))", 3, "0 1 0 | 0.0 0.5 0.0");
}

#[test]
fn an_empty_output_reads_nothing_of_an_empty_input() {
    let source = "input a: u8[x]\noutput f = repeat_edge(a)";
    assert_eq!(outcome(snapshot(source), &[&row::<u8>(&[])], &[0]), "");
}

#[test]
fn without_one_a_read_outside_is_refused() {
    let image = Buffer::from_fn(&[4, 2], |_| 0u8).unwrap();
    assert_eq!(
        outcome(snapshot("input image: u8[x, y]\noutput f(x, y) = image(x, y + 1)"), &[&image], &[4, 2]),
        "error: `f` reads `image` at y = 2, but `image` covers y in 0..=1\n  --> test.syl:2\n\
         help: give it a boundary condition, such as repeat_edge(image), or shrink the output"
    );
}
