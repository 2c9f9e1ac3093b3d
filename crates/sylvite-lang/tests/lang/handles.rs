//! The parts of the front end that serve bindings: implicit variables, declarations and reading definitions back.

use sylvite_lang::front::ops::{concat_bits, extract_bits, select_tuples, u8};
use sylvite_lang::front::{Declared, Draft, Expr, Func, RDom, Source, Var};
use sylvite_lang::text;
use sylvite_runtime::ElementType;

fn written(exprs: &[Expr]) -> String {
    exprs.iter().map(Expr::to_string).collect::<Vec<_>>().join(", ")
}

#[test]
fn the_placeholder_fills_the_missing_axes() {
    let (x, y, c, rest) = (Var::new("x"), Var::new("y"), Var::new("c"), Expr::from(Var::placeholder()));
    let cube = Func::new("cube", (x, y, c), x + y + c);
    let at = Source::from(&cube).expand_placeholder(vec![rest.clone(), 1.into()]);
    assert_eq!(written(&at), "_0, _1, 1");
    let left = Func::undefined("plane").expand_placeholder(vec![x.into(), rest], &[cube.at(at)]);
    assert_eq!(written(&left), "x, _0, _1");
    assert_eq!(&*cube.loop_called("_1".into()), "y");
}

#[test]
fn a_declaration_types_literals_and_refuses_other_definitions() {
    let (f, declared) = (Func::undefined("f"), Declared { types: Some(vec![ElementType::U8]), rank: Some(1) });
    assert_eq!(declared.conform(&f, 1, vec![3.into()]).unwrap()[0].element(), ElementType::U8);
    assert!(declared.conform(&f, 2, vec![3.into()]).is_err());
    assert!(declared.conform(&f, 1, vec![Var::new("x").into()]).is_err());
}

#[test]
fn an_update_is_read_back_with_its_domain() {
    let (x, r) = (Var::new("x"), RDom::new("r", [(2, 5)]));
    let g = Func::new("g", x, 0);
    let parts = g.add(r.x(), 7).parts(1).unwrap();
    assert_eq!((written(&parts.at), written(&parts.values)), ("r.x".into(), "(g(r.x) + 7)".into()));
    assert_eq!(parts.domain.x().extent().as_integer(), Some(5));
    assert!(g.parts(2).is_err());
}

#[test]
fn bit_fields_and_tuples_must_fit_together() {
    let byte = u8(Var::new("x"));
    assert_eq!(concat_bits([&byte; 4]).element(), ElementType::U32);
    assert!(concat_bits([&byte; 3]).check().is_err());
    assert!(extract_bits(ElementType::Bool, &byte, 0).check().is_err());
    assert!(select_tuples(&[(vec![true.into()], vec![1.into(), 2.into()])], &vec![3.into()]).is_err());
}

#[test]
fn a_strict_draft_fuses_nothing() {
    let draft = text::parse("output f(x) = f32(x) * 3.0 + 1.0", "f.syl").unwrap();
    let printed = |strict_float| text::print(&Draft { strict_float, ..draft.clone() }.snapshot().unwrap());
    assert!(printed(true).contains("strict_float") && !printed(false).contains("strict_float"));
}
