//! Choosing between tuples.

use crate::front::Expr;
use crate::front::ops::{mux, select_first};
use sylvite_runtime::{Error, Result};

/// The one length of `tuples`.
fn length<'a>(what: &str, tuples: impl IntoIterator<Item = &'a Vec<Expr>>) -> Result<usize> {
    let mut lengths = tuples.into_iter().map(Vec::len);
    let first = lengths.next().ok_or_else(|| Error::new(format!("`{what}` needs at least one value")))?;
    match lengths.find(|&length| length != first) {
        Some(other) => Err(Error::new(format!("`{what}` is given tuples of {first} and of {other} values"))),
        None => Ok(first),
    }
}

/// [`select_first`] for each position of some tuples. A case has one condition, or one for each position.
#[track_caller]
pub fn select_tuples(cases: &[(Vec<Expr>, Vec<Expr>)], otherwise: &Vec<Expr>) -> Result<Vec<Expr>> {
    let conditions = cases.iter().map(|case| &case.0).filter(|conditions| conditions.len() != 1);
    let mut chosen = Vec::new();
    for position in 0..length("select", cases.iter().map(|case| &case.1).chain([otherwise]).chain(conditions))? {
        let pick = |tuple: &[Expr]| tuple[position % tuple.len()].clone();
        chosen.push(select_first(cases.iter().map(|case| (pick(&case.0), pick(&case.1))).collect(), pick(otherwise)));
    }
    Ok(chosen)
}

/// [`mux`] for each position of some tuples.
#[track_caller]
pub fn mux_tuples(index: &Expr, tuples: &[Vec<Expr>]) -> Result<Vec<Expr>> {
    let mut chosen = Vec::new();
    for position in 0..length("mux", tuples)? {
        chosen.push(mux(index, tuples.iter().map(|tuple| &tuple[position]).collect::<Vec<_>>()));
    }
    Ok(chosen)
}
