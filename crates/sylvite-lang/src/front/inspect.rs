//! Reads a function's definitions and its place in a pipeline back as handles.

use super::define::callees;
use super::expr::Form;
use super::{Draft, Expr, Func, RDom, lock, tick};
use crate::schedule::Level;
use rustc_hash::FxHashSet;
use sylvite_runtime::{Error, Result};

/// One definition of a function, in terms that can be used in another.
pub struct Parts {
    /// Where it writes.
    pub at: Vec<Expr>,
    /// What it writes.
    pub values: Vec<Expr>,
    /// A new domain with the same axes and conditions, which `at` and `values` use.
    pub domain: RDom,
}

impl Func {
    /// The pure definition for `stage` 0, the first update for 1, and so on.
    #[track_caller]
    pub fn parts(&self, stage: usize) -> Result<Parts> {
        let missing = || match stage.checked_sub(1) {
            None => Error::new(format!("`{}` has no definition of its own", self.name())),
            Some(update) => Error::new(format!("`{}` has no update {update}", self.name())),
        };
        let mut own = self.body().stages.get(stage).cloned().ok_or_else(missing)?;
        let domain = RDom::with_axes("r", own.domain.into_iter().map(|axis| (axis.name, axis.min, axis.extent)));
        let mut roots: Vec<_> = own.at.iter_mut().chain(&mut own.values).chain(&mut own.predicates).collect();
        Expr::reform(&mut roots, |form| match form {
            Form::DomainAxis(axis) => Some(Form::RVar(domain.clone(), *axis)),
            Form::OwnValue(value) => Some(Form::Call(self.clone(), *value)),
            _ => None,
        });
        for predicate in own.predicates {
            domain.where_(predicate);
        }
        Ok(Parts { at: own.at, values: own.values, domain })
    }
}

impl Draft {
    /// The functions that the outputs reach, each after those that it calls.
    pub fn funcs(&self) -> Vec<Func> {
        let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), self.outputs.clone());
        while let Some(func) = pending.pop() {
            if seen.insert(func.id()) {
                let body = func.body().clone();
                pending.extend(callees(&Expr::nodes(body.exprs())).cloned());
                found.push((body.finished, func));
            }
        }
        found.sort_by_key(|(finished, _)| *finished);
        found.into_iter().map(|(_, func)| func).collect()
    }
}

impl Level {
    /// Fills a [`Level::Late`] cell, so that [`super::revision`] shows the change.
    pub fn set(&self, level: Level) -> Result<()> {
        let Level::Late(cell) = self else { return Err(Error::new("only a late loop level can be set")) };
        *lock(cell) = Some(level);
        tick();
        Ok(())
    }
}
