//! The types and rank that a function is promised to have, before it has a definition.

use super::{Expr, Func, typing};
use sylvite_runtime::{ElementType, Error, Result};

/// What a function's first definition must match. `None` allows anything.
#[derive(Clone, Debug, Default)]
pub struct Declared {
    /// The type of each value.
    pub types: Option<Vec<ElementType>>,
    /// The number of axes.
    pub rank: Option<usize>,
}

impl Declared {
    /// The `values` that `func` is about to be defined as over `rank` axes, with literals in the declared types.
    pub fn conform(&self, func: &Func, rank: usize, values: Vec<Expr>) -> Result<Vec<Expr>> {
        let refusal = |declared: String, defined: String| {
            Error::new(format!("`{}` is declared with {declared}, but defined with {defined}", func.name()))
        };
        if let Some(declared) = self.rank.filter(|&declared| declared != rank) {
            return Err(refusal(format!("{declared} axes"), rank.to_string()));
        }
        let Some(types) = &self.types else { return Ok(values) };
        if types.len() != values.len() {
            return Err(refusal(format!("{} values", types.len()), values.len().to_string()));
        }
        let typed = |(value, &element): (Expr, &ElementType)| match typing::adapt(value, element.into())? {
            value if value.element() == element => Ok(value),
            value => Err(refusal(format!("the type {element}"), value.element().to_string())
                .help(format!("cast the value to {element}"))),
        };
        values.into_iter().zip(types).map(typed).collect()
    }
}
