//! Turns a syntax tree into calls to the front end.

mod calls;
mod directives;
mod outline;
mod scope;
mod statements;
mod targets;
mod values;

use super::syntax::File;
use crate::front::{Draft, StandIns};
use crate::schedule::{Schedule, Trusted};
use scope::Scope;
use sylvite_runtime::{Error, Location, Result};

pub(super) fn pipeline(syntax: &File, file: &str, trusted: Option<Trusted>) -> Result<Draft> {
    let mut scope = Scope::new(syntax, file, trusted);
    scope.declare_functions();
    scope.run(&syntax.statements)?;
    scope.run(syntax.schedule.as_deref().unwrap_or_default())?;
    if scope.draft.outputs.is_empty() {
        let error = Error::new("the pipeline has no output").help("put `output` before a function's definition");
        return Err(error.at(&Location::new(file, 0)));
    }
    Ok(scope.draft)
}

pub(super) fn schedule(syntax: &File, file: &str, pipeline: &Draft, trusted: Option<Trusted>) -> Result<Schedule> {
    let (Some(statements), []) = (&syntax.schedule, &syntax.statements[..]) else {
        let line = syntax.statements.first().map_or(0, |statement| statement.line);
        let error = Error::new("a saved schedule must be one block, with nothing before it");
        return Err(error.at(&Location::new(file, line)).help("write it as schedule { ... }"));
    };
    let unscheduled = Draft { schedule: Some(Schedule::default()), ..pipeline.clone() };
    let stand_ins = StandIns::new(&unscheduled.snapshot()?.algorithm);
    let mut scope = Scope::new(syntax, file, trusted);
    scope.adopt(&stand_ins);
    scope.run(statements)?;
    stand_ins.schedule()
}
