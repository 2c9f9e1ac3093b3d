//! Where directives are kept until a snapshot is taken.

use super::expr::Form;
use super::input::Shaped;
use super::location::here;
use super::{AnyInput, Expr, lock, tick};
use crate::schedule::{Action, Directive, FuncRef};
use std::sync::{Arc, Mutex};
use sylvite_runtime::{Error, Result};

/// The directives of a function or input and of the functions derived from it, each with the time it was given.
#[derive(Clone, Default)]
pub(super) struct Journal {
    entries: Arc<Mutex<Vec<(u64, Directive)>>>,
    of_input: bool,
}

/// Fails unless `e` can be the operand of a directive.
pub(crate) fn check_operand(e: &Expr) -> Result<()> {
    e.check()?;
    if e.is_uniform() {
        return Ok(());
    }
    Err(Error::new("a directive may depend only on parameters and the shapes of buffers"))
}

impl Journal {
    pub fn of_input() -> Journal {
        Journal { of_input: true, ..Journal::default() }
    }

    pub fn entries(&self) -> Vec<(u64, Directive)> {
        lock(&self.entries).clone()
    }

    pub fn find<T>(&self, mut pick: impl FnMut(&Directive) -> Option<T>) -> Option<T> {
        lock(&self.entries).iter().find_map(|(_, directive)| pick(directive))
    }

    #[track_caller]
    pub fn record(&self, func: FuncRef, stage: usize, specialization: Vec<Expr>, action: Action) {
        let mut directive = Directive { func, stage, specialization, action, location: here() };
        let location = directive.location.clone();
        for e in directive.operands_mut() {
            // What a journal holds must not own the journal, as a call or an input's handle can.
            if let Err(error) = check_operand(e) {
                *e = Expr::or_mistake(Err(error.at(&location)));
            } else if self.of_input {
                Expr::reform(&mut [e], without_journal);
            }
        }
        lock(&self.entries).push((tick(), directive));
    }
}

fn without_journal(form: &Form) -> Option<Form> {
    let Form::Shape(Shaped::Input(input), axis, field) = form else { return None };
    let detached = AnyInput { decl: input.decl.clone(), journal: Journal::of_input() };
    Some(Form::Shape(Shaped::Input(detached), *axis, *field))
}
