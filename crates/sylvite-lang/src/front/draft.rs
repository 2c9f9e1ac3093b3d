//! A pipeline that is still being built, and the snapshot that compiling takes of it.

use super::define::{callees, check_rank};
use super::expr::Form;
use super::func::{Body, Origin};
use super::import::Importer;
use super::input::Shaped;
use super::{AnyInput, AnyParam, Expr, Func, Input, Param};
use crate::schedule::{Directive, Schedule};
use crate::{Algorithm, ExternalFn, Snapshot};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use sylvite_runtime::{Error, Result};

/// Something that a call passes.
#[derive(Clone)]
#[allow(missing_docs)]
pub enum Argument {
    Input(AnyInput),
    Param(AnyParam),
}

/// Output functions, and the choices that apply to the pipeline as a whole.
#[derive(Clone, Default)]
pub struct Draft {
    /// The functions whose values a call gets.
    pub outputs: Vec<Func>,
    /// What a call passes, in order. By default, all that the outputs use, in the order they were made.
    pub arguments: Option<Vec<Argument>>,
    /// Replaces the directives given on the functions themselves. Their facts still hold.
    pub schedule: Option<Schedule>,
    /// The code of external functions that were declared by name.
    pub externals: Vec<ExternalFn>,
    /// Whether floating-point results may differ from the interpreter's.
    pub fast_math: bool,
    /// Whether every definition counts as inside `strict_float`.
    pub strict_float: bool,
}

impl Argument {
    /// Its name, as the user gave it.
    pub fn name(&self) -> &str {
        match self {
            Argument::Input(input) => input.name(),
            Argument::Param(param) => param.name(),
        }
    }

    pub(super) fn id(&self) -> u64 {
        match self {
            Argument::Input(input) => input.decl.id,
            Argument::Param(param) => param.0.id,
        }
    }
}

/// What the outputs reach.
#[derive(Default)]
struct Reached {
    /// In the order they were defined, so each is after those that it calls.
    funcs: Vec<(Func, Body)>,
    /// By id, which is the order they were made in.
    arguments: BTreeMap<u64, Argument>,
    /// By the time they were given.
    directives: BTreeMap<u64, Directive>,
}

impl Reached {
    fn from(outputs: &[Func]) -> Result<Reached> {
        let (mut reached, mut seen) = (Reached::default(), FxHashSet::default());
        let mut stack: Vec<(Func, Option<Body>)> = outputs.iter().rev().map(|func| (func.clone(), None)).collect();
        while let Some((func, body)) = stack.pop() {
            if let Some(body) = body {
                reached.directives.extend(func.journal().entries());
                reached.funcs.push((func, body));
            } else if seen.insert(func.id()) {
                func.check()?;
                let body = func.body().clone();
                let nodes = Expr::nodes(body.exprs());
                reached.add_arguments(&nodes);
                let called: Vec<_> = callees(&nodes).map(|callee| (callee.clone(), None)).collect();
                stack.push((func, Some(body)));
                stack.extend(called.into_iter().rev());
            }
        }
        reached.funcs.sort_by_key(|(_, body)| body.finished);
        Ok(reached)
    }

    fn add_arguments(&mut self, nodes: &[&Expr]) {
        for e in nodes {
            match e.form() {
                Form::Read(input) | Form::Shape(Shaped::Input(input), ..) => self.add_argument(input.into()),
                Form::Param(param) => self.add_argument(param.into()),
                _ => {}
            }
        }
    }

    fn add_argument(&mut self, argument: Argument) {
        if let (Argument::Input(input), false) = (&argument, self.arguments.contains_key(&argument.id())) {
            self.directives.extend(input.journal.entries());
        }
        self.arguments.entry(argument.id()).or_insert(argument);
    }

    /// Adds what only directives mention, such as a split factor, and then the constraints on that.
    fn add_arguments_of_directives(&mut self) -> Result<()> {
        let mut seen = FxHashSet::default();
        loop {
            let mut exprs = Vec::new();
            for (_, directive) in self.directives.iter().filter(|(time, _)| seen.insert(**time)) {
                directive.map(|e| e.check().map(|()| exprs.push(e.clone())), |func| Ok(func.clone()))?;
            }
            if exprs.is_empty() {
                return Ok(());
            }
            self.add_arguments(&Expr::nodes(&exprs));
        }
    }
}

impl Draft {
    /// A pipeline with these outputs.
    pub fn new(outputs: Vec<Func>) -> Draft {
        Draft { outputs, ..Draft::default() }
    }

    /// What a call passes, in order.
    pub fn used_arguments(&self) -> Result<Vec<Argument>> {
        self.reach().map(|(_, arguments)| arguments)
    }

    fn reach(&self) -> Result<(Reached, Vec<Argument>)> {
        self.check_outputs()?;
        let mut reached = Reached::from(&self.outputs)?;
        self.arguments.iter().flatten().for_each(|argument| reached.add_argument(argument.clone()));
        reached.add_arguments_of_directives()?;
        for argument in reached.arguments.values() {
            if let Argument::Input(input) = argument {
                check_rank(input.name(), input.rank()).map_err(|error| error.at(&input.decl.location))?;
            }
        }
        let Some(listed) = &self.arguments else {
            let arguments = reached.arguments.values().cloned().collect();
            return Ok((reached, arguments));
        };
        let mut unlisted = reached.arguments.clone();
        if let Some(twice) = listed.iter().find(|argument| unlisted.remove(&argument.id()).is_none()) {
            return Err(Error::new(format!("`{}` is listed twice among the arguments", twice.name())));
        }
        match unlisted.values().next() {
            Some(missing) => {
                Err(Error::new(format!("the pipeline uses `{}`, which is not among its arguments", missing.name()))
                    .help("add it to the list"))
            }
            None => Ok((reached, listed.clone())),
        }
    }

    fn check_outputs(&self) -> Result<()> {
        let mut seen = FxHashSet::default();
        for func in &self.outputs {
            func.check()?;
            let complaint = match func.origin() {
                Origin::User if !func.is_defined() => "has no definition",
                Origin::User if !seen.insert(func.id()) => "is listed twice",
                Origin::User => continue,
                _ => "was made by a directive, so it exists only inside another pipeline",
            };
            return Err(Error::new(format!("the output `{}` {complaint}", func.name())).at(func.location()));
        }
        if seen.is_empty() { Err(Error::new("the pipeline has no output")) } else { Ok(()) }
    }

    /// The pipeline as it stands now. Later changes to its functions do not affect the result.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let (reached, arguments) = self.reach()?;
        let mut directives: Vec<Directive> = reached.directives.into_values().collect();
        if let Some(Schedule(given)) = &self.schedule {
            let users: FxHashSet<u64> =
                reached.funcs.iter().map(|(func, _)| func.id()).chain(reached.arguments.into_keys()).collect();
            directives.retain(|directive| {
                directive.action.is_fact() && directive.func.id.is_some_and(|id| users.contains(&id))
            });
            directives.extend(given.iter().cloned());
        }
        let mut importer = Importer::new(&arguments, &self.outputs, &reached.funcs, &self.externals);
        importer.strict_float = self.strict_float;
        let funcs = reached.funcs.iter().map(|(func, body)| importer.function(func, body)).collect::<Result<_>>()?;
        let schedule = importer.directives(&directives)?;
        let position = |output: &Func| reached.funcs.iter().position(|(func, _)| func.id() == output.id());
        let outputs = self.outputs.iter().filter_map(position).collect();
        let (ir, signature) = importer.finish();
        let algorithm = Algorithm { ir, signature: signature.into(), funcs, outputs, fast_math: self.fast_math };
        Ok(Snapshot { algorithm, schedule })
    }
}

impl From<&AnyInput> for Argument {
    fn from(input: &AnyInput) -> Argument {
        Argument::Input(input.clone())
    }
}

impl From<&AnyParam> for Argument {
    fn from(param: &AnyParam) -> Argument {
        Argument::Param(param.clone())
    }
}

impl<T, const N: usize> From<&Input<T, N>> for Argument {
    fn from(input: &Input<T, N>) -> Argument {
        Argument::from(&**input)
    }
}

impl<T> From<&Param<T>> for Argument {
    fn from(param: &Param<T>) -> Argument {
        Argument::from(&**param)
    }
}
