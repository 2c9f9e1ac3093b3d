//! Stages that foreign code computes.

use crate::run::{outcome, row};
use sylvite_lang::front::{Draft, Func, Input, Var};
use sylvite_lang::{ExternalFn, text};
use sylvite_runtime::{Element, ElementType, Error};

/// The median of three neighbours, and the first of them times a scalar.
fn median() -> ExternalFn {
    ExternalFn::new("median", |call| {
        let scale = call.scalars[0].get::<f32>().unwrap();
        for point in call.outputs[0].view().points() {
            let mut window = [-1, 0, 1].map(|offset| call.inputs[0].get::<u8>(&[point[0] + offset]).unwrap());
            call.outputs[1].set_word(&point, (f32::from(window[0]) * scale).to_word());
            window.sort_unstable();
            call.outputs[0].set_word(&point, window[1].into());
        }
        Ok(())
    })
}

fn declared_by_name(externals: Vec<ExternalFn>) -> String {
    let source = "input a: u8[x]\nparam k: f32 = 0.25\nedge = repeat_edge(a)\n\
        output extern f(x): (u8, f32) = median(edge(x - 1), edge(x + 1), k * 2)";
    let draft = Draft { externals, ..text::parse(source, "test.syl").unwrap() };
    outcome(draft.snapshot(), &[&row::<u8>(&[1, 9, 2, 4])], &[4])
}

#[test]
fn code_is_bound_by_name() {
    assert_eq!(declared_by_name(vec![median()]), "1 2 4 4 | 0.5 0.5 4.5 1.0");
    assert!(declared_by_name(Vec::new()).starts_with("error: no code was given for the external function `median`"));
}

#[test]
fn its_error_is_passed_on() {
    let failing = ExternalFn::new("median", |_| Err(Error::new("out of paper")));
    assert_eq!(declared_by_name(vec![failing]), "error: the external function `median` failed: out of paper");
}

#[test]
fn from_rust() {
    let (x, a) = (Var::new("x"), Input::<u8, 1>::new("a"));
    let both =
        Func::external("both", x, &[ElementType::U8, ElementType::F32], (a.at(x + 1), 1.0, a.at(x - 1)), median());
    let draft = Draft::new(vec![Func::new("f", x, &both.tuple_at(x + 1)[0] * 10)]);
    assert_eq!(outcome(draft.snapshot(), &[&row::<u8>(&[1, 9, 2, 4])], &[2]), "20 40");
    assert!(outcome(draft.snapshot(), &[&row::<u8>(&[1, 9, 2, 4])], &[3]).contains("`both` reads `a` at x = 4"));
}
