//! Implicit variables: the placeholder `_` stands for as many of `_0`, `_1` and so on as make the axes add up.

use super::{Expr, Func, MOST_AXES, Source, Var};
use crate::schedule::Name;
use std::sync::LazyLock;

static PLACEHOLDER: LazyLock<Var> = LazyLock::new(|| Var::new("_"));

fn implicit_axis(name: &str) -> Option<usize> {
    name.strip_prefix('_').filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))?.parse().ok()
}

impl Var {
    /// The variable `_`.
    pub fn placeholder() -> Var {
        *PLACEHOLDER
    }

    /// The number that [`Var::implicit`] made it from.
    pub fn implicit_axis(self) -> Option<usize> {
        implicit_axis(&self.name())
    }
}

/// `at`, with its placeholder replaced by implicit variables. `count` says how many, given the other coordinates.
fn expand(mut at: Vec<Expr>, count: impl FnOnce(&[Expr]) -> usize) -> Vec<Expr> {
    if let Some(position) = at.iter().position(|e| e.as_var() == Some(Var::placeholder())) {
        at.remove(position);
        let implicit = (0..count(&at).min(MOST_AXES + 1)).map(|axis| Var::implicit(axis).into());
        at.splice(position..position, implicit.collect::<Vec<Expr>>());
    }
    at
}

impl Source {
    /// The coordinates that `at` stands for when this is read there.
    pub fn expand_placeholder(&self, at: Vec<Expr>) -> Vec<Expr> {
        expand(at, |others| self.vars().len().saturating_sub(others.len()))
    }
}

impl Func {
    /// The coordinates that `at` stands for when this function is set to `values` there.
    pub fn expand_placeholder(&self, at: Vec<Expr>, values: &[Expr]) -> Vec<Expr> {
        if self.is_defined() {
            return Source::from(self).expand_placeholder(at);
        }
        expand(at, |others| {
            let vars = Expr::nodes(others.iter().chain(values)).into_iter().filter_map(Expr::as_var);
            vars.filter_map(Var::implicit_axis).max().map_or(0, |last| last.saturating_add(1))
        })
    }

    /// The loop that `name` means. In a function with no implicit variables, such as one that takes its variables
    /// from an input, `_0` means its first axis, and so on.
    pub fn loop_called(&self, name: Name) -> Name {
        let by_position = |axis: usize| {
            let vars = self.vars();
            vars.get(axis).filter(|_| vars.iter().all(|var| var.implicit_axis().is_none())).map(|var| var.name())
        };
        implicit_axis(&name).and_then(by_position).unwrap_or(name)
    }
}
