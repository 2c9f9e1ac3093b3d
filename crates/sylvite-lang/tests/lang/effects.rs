//! `require`, `print`, `undef` and random numbers.

use crate::run::{check, realize, row, snapshot};
use std::sync::Mutex;
use sylvite_lang::interpret;
use sylvite_runtime::Buffer;

#[test]
fn a_requirement_fails_only_where_a_result_depends_on_it() {
    let source = "g(x) = 1 +\n  require(x < 3, x, \"{{x}} is {}, not {}\", x, 0.5)\noutput f(x) = g(x)";
    check(source, 3, "1 2 3");
    check(source, 4, "error: a requirement of `g` failed: {x} is 3, not 0.5\n  --> test.syl:2");
    check("output f(x) = require(x != 1, x)\nf(1) = 7", 3, "0 7 2");
    check(
        "output f(x) = select(true, 0, require(false, 1))",
        1,
        "error: a requirement of `f` failed\n  --> test.syl:1",
    );
}

#[test]
fn a_requirement_in_an_update_goes_with_the_point_that_is_written() {
    let failed = "error: a requirement of `f` failed\n  --> test.syl:2";
    check("output f(x) = 0\nf(x) = 1 where require(false, true)", 1, failed);
    check("output f(x) = 0\nf(require(false, 0)) = 1", 1, failed);
    check("output f(x) = 0\nf(9) = require(false, 1)", 1, "0");
}

/// The lines printed for an output that starts as `held`, and then the output.
fn run(source: &str, held: &[i32]) -> (Vec<String>, Vec<i32>) {
    let (lines, mut output) = (Mutex::new(Vec::new()), row(held));
    let print = |line: &str| lines.lock().unwrap().push(line.to_owned());
    interpret(&snapshot(source).unwrap().algorithm, true, &[], &mut [output.view_mut()], &print).unwrap();
    (lines.into_inner().unwrap(), output.to_vec().unwrap())
}

#[test]
fn printing() {
    assert_eq!(run("output f(x) = print(x * 2) + 1", &[0, 0]), (vec!["0".into(), "2".into()], vec![1, 3]));
    assert_eq!(run("output f(x) = print_when(x == 1, x, \"{} é\\t{}\", x > 0, -1.5)", &[0; 3]).0, ["true é\t-1.5"]);
}

#[test]
fn one_print_is_one_line_for_each_point() {
    assert_eq!(run("let p = print(x)\noutput f(x) = p + strict_float(p)", &[0]).0, ["0"]);
    assert_eq!(run("output f(x) = print(x) + print(x)", &[0]).0, ["0", "0"]);
}

#[test]
fn undef_keeps_what_an_output_held() {
    assert_eq!(run("output f(x) = undef(i32)\nf(x) *= 2\nf(0) = f(2)", &[1, 2, 3]).1, [6, 4, 6]);
    assert_eq!(run("output f(x) = select(x == 1, 7, undef(i32) + 1)", &[1, 2, 3]).1, [1, 7, 3]);
    assert_eq!(run("output f(x) = x\nf(x) = select(x == 1, 7, undef(i32))", &[9; 3]).1, [0, 7, 2]);
}

const SIDE: usize = 128;

fn uniform_images(source: &str) -> Vec<Vec<f64>> {
    let outputs = realize(&snapshot(source).unwrap(), &[], &[SIDE as i32; 2]).unwrap();
    let image = |buffer: &Buffer| buffer.to_vec::<f32>().unwrap().into_iter().map(f64::from).collect();
    outputs.iter().map(image).collect()
}

/// Checks with a chi-squared test that pairs fill an 8 by 8 grid evenly, as independent uniform numbers do.
#[track_caller]
fn check_independent(a: &[f64], b: &[f64], what: &str) {
    let mut cells = [0.0; 64];
    a.iter().zip(b).for_each(|(a, b)| cells[(a * 8.0) as usize * 8 + (b * 8.0) as usize] += 1.0);
    let expected = cells.iter().sum::<f64>() / 64.0;
    let statistic: f64 = cells.iter().map(|count| (count - expected).powi(2) / expected).sum();
    // With 63 degrees of freedom, chance passes either limit about once in a million tries.
    assert!((23.0..132.0).contains(&statistic), "{what}: {statistic}");
}

#[test]
fn neighbouring_points_are_independent() {
    let image = uniform_images("output f(x, y) = random_float()").remove(0);
    assert!(image.iter().all(|value| (0.0..1.0).contains(value)));
    for distance in [1, 2, 16, SIDE - 1, SIDE, SIDE + 1] {
        check_independent(&image, &image[distance..], &format!("points {distance} apart"));
    }
    let transposed: Vec<f64> = (0..SIDE * SIDE).map(|at| image[at % SIDE * SIDE + at / SIDE]).collect();
    let below = |image: &[f64]| (0..SIDE).flat_map(|y| image[y * SIDE..][..y].to_vec()).collect::<Vec<_>>();
    check_independent(&below(&image), &below(&transposed), "x and y exchanged");
}

#[test]
fn calls_stages_functions_and_seeds_are_independent() {
    let images = uniform_images(
        "output f(x, y) = (random_float(), random_float(), 0.0, 0.0)
         f(x, y) = (f(x, y)[0], f(x, y)[1], random_float(), random_float())
         output g(x, y) = random_float()
         seeded(x, y, seed) = random_float(seed)
         output h(x, y) = (seeded(x, y, 0), seeded(x, y, 1))
         domain r = (0, 2)
         steps(x, y) = (0.0, 0.0)
         steps(x, y) = (steps(x, y)[1], random_float()) for r
         output last(x, y) = steps(x, y)",
    );
    for (first, a) in images.iter().enumerate() {
        for (second, b) in images.iter().enumerate().take(first) {
            check_independent(a, b, &format!("outputs {first} and {second}"));
        }
    }
}

#[test]
fn every_bit_is_fair_and_a_seed_changes_it() {
    let words = |seed: i32| {
        let source = format!("param seed: i32 = {seed}\noutput f(x) = random_uint(seed)");
        realize(&snapshot(&source).unwrap(), &[], &[10_000]).unwrap()[0].to_vec::<u32>().unwrap()
    };
    let (first, second) = (words(0), words(1));
    assert_eq!(first, words(0));
    for bit in 0..32 {
        let ones = first.iter().filter(|&word| word >> bit & 1 == 1).count();
        let changed = first.iter().zip(&second).filter(|&(a, b)| (a ^ b) >> bit & 1 == 1).count();
        assert!(ones.abs_diff(5000) < 250 && changed.abs_diff(5000) < 250, "bit {bit}: {ones}, {changed}");
    }
}

#[test]
fn an_update_draws_by_the_variables_that_it_has() {
    check(
        "g(x, y) = 0.0\ng(y, y) = random_float()\noutput f(x) = g(x, x) < 1 && g(x, x) != g(x + 1, x + 1)",
        2,
        "true true",
    );
}

#[test]
fn one_call_has_one_value_at_a_point() {
    check("let n = random_int(3)\noutput f(x) = n - strict_float(n)", 3, "0 0 0");
    check("domain r = (0, 100)\nh(random_int() % 4) += 1 for r\noutput f(x) = h(0) + h(1) + h(2) + h(3)", 1, "100");
}
