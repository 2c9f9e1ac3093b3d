//! Reductions written inside an expression. Each stands for a function with one update.

use super::define::only_domain;
use super::expr::Form;
use super::ops::{self, select};
use super::{Expr, Func, RDom, Var, typing};
use sylvite_ir::{Range, Type};
use sylvite_runtime::{Error, Result};

/// A way to reduce the values of an expression over a domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Reduction {
    Sum,
    Product,
    Minimum,
    Maximum,
    Argmin,
    Argmax,
}

impl Reduction {
    /// Every reduction.
    pub const ALL: [Reduction; 6] =
        [Self::Sum, Self::Product, Self::Minimum, Self::Maximum, Self::Argmin, Self::Argmax];

    /// The name of the function that makes it.
    pub fn name(self) -> &'static str {
        ["sum", "product", "minimum", "maximum", "argmin", "argmax"][self as usize]
    }

    /// Reduces `value` over `domain`, or over the one domain that it uses. The work is done by `func`, which must
    /// be undefined, and which can then be scheduled. Variables of other domains stay free.
    #[track_caller]
    pub fn build(self, func: &Func, domain: Option<&RDom>, value: Expr) -> Result<Vec<Expr>> {
        let mut value = typing::settle(value)?;
        let domain = match domain {
            Some(domain) => domain.clone(),
            None => only_domain(None, [&value])?
                .ok_or_else(|| Error::new(format!("`{}` needs a value that uses a reduction variable", self.name())))?,
        };
        if func.is_defined() {
            return Err(Error::new(format!("`{}` is already defined, so it cannot hold a reduction", func.name())));
        }
        let (vars, outside) = free_variables(&mut value, &domain);
        let own = || func.tuple_at(&vars);
        let ty = value.ty();
        let start = match self {
            Self::Sum => typing::constant(ty, 0),
            Self::Product => typing::constant(ty, 1),
            Self::Minimum | Self::Argmin => extreme(ty, 1.0),
            Self::Maximum | Self::Argmax => extreme(ty, -1.0),
        };
        let places = if matches!(self, Self::Argmin | Self::Argmax) { domain.rank() } else { 0 };
        func.try_set(&vars, [vec![Expr::from(0); places], vec![start]].concat())?;
        let (own, best) = (own(), own().remove(places));
        let next = match self {
            Self::Sum => vec![best + value],
            Self::Product => vec![best * value],
            Self::Minimum => vec![ops::min(best, value)],
            Self::Maximum => vec![ops::max(best, value)],
            Self::Argmin | Self::Argmax => {
                let better = if self == Self::Argmin { value.lt(best) } else { value.gt(best) };
                let found = (0..places).map(|axis| domain.axis(axis).into()).chain([value]);
                found.zip(own).map(|(new, old)| select(&better, new, old)).collect()
            }
        };
        func.try_set_over(Some(&domain), vars.iter().map(Expr::from).collect(), next)?;
        Ok(func.tuple_at(outside))
    }

    #[track_caller]
    fn inline(self, value: Expr) -> Vec<Expr> {
        match self.build(&Func::undefined(self.name()), None, value) {
            Ok(values) => values,
            Err(error) => vec![Expr::or_mistake(Err(error)); 2],
        }
    }
}

/// The greatest value of a type, or the least if `sign` is negative.
fn extreme(ty: Type, sign: f64) -> Expr {
    if ty.is_float() {
        return typing::convert(Expr::real(sign * f64::INFINITY), ty);
    }
    typing::constant(ty, if sign > 0.0 { Range::of(ty).hi } else { Range::of(ty).lo })
}

/// The coordinates of the function that reduces `value` over `domain`, and what to call it with. The variables of
/// other domains in `value` become coordinates.
fn free_variables(value: &mut Expr, domain: &RDom) -> (Vec<Var>, Vec<Expr>) {
    let mut foreign: Vec<(RDom, usize, Var)> = Vec::new();
    Expr::reform(&mut [value], |form| match form {
        Form::RVar(other, axis) if !other.is(domain) => {
            let known = foreign.iter().find(|known| known.0.is(other) && known.1 == *axis).map(|known| known.2);
            let var = known.unwrap_or_else(|| Var::new(&format!("{}${}", other.axis(*axis).name(), foreign.len())));
            foreign.extend(known.is_none().then(|| (other.clone(), *axis, var)));
            Some(Form::Var(var))
        }
        _ => None,
    });
    let (predicates, mut vars) = (domain.predicates(), Vec::new());
    for var in Expr::nodes([&*value].into_iter().chain(&predicates)).into_iter().filter_map(Expr::as_var) {
        if !vars.contains(&var) {
            vars.push(var);
        }
    }
    let outside = |var: &Var| foreign.iter().find(|f| f.2 == *var).map_or_else(|| var.into(), |f| f.0.axis(f.1).into());
    let outside = vars.iter().map(outside).collect();
    (vars, outside)
}

macro_rules! reductions {
    ($($(#[$doc:meta])* $name:ident $kind:ident,)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(value: impl Into<Expr>) -> Expr {
            Reduction::$kind.inline(value.into()).remove(0)
        }
    )*};
}

reductions! {
    /// The sum of `value` over the domain that it uses, added in order.
    sum Sum,
    /// The product of `value` over the domain that it uses.
    product Product,
    /// The least `value` in the domain that it uses.
    minimum Minimum,
    /// The greatest `value` in the domain that it uses.
    maximum Maximum,
}

/// The first point of its domain at which `value` is least, one coordinate for each axis, and then that value.
#[track_caller]
pub fn argmin(value: impl Into<Expr>) -> Vec<Expr> {
    Reduction::Argmin.inline(value.into())
}

/// The first point of its domain at which `value` is greatest, one coordinate for each axis, and then that value.
#[track_caller]
pub fn argmax(value: impl Into<Expr>) -> Vec<Expr> {
    Reduction::Argmax.inline(value.into())
}
