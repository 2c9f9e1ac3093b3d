//! Follows a chain such as `f.update(0).specialize(p)` to what its directives are about.

use super::directives::loop_name;
use super::scope::Scope;
use super::values::position;
use crate::front::{Dimension, Func, MOST_AXES, Source, Stage, Var};
use crate::schedule::{DEEPEST_SPECIALIZATION, Field, FuncRef, Name};
use crate::text::choices::Choice;
use crate::text::syntax::{Statement, StatementKind, Suffix, Term, TermKind, Word};
use sylvite_runtime::{Error, Result};

/// What the next directive of a chain is about.
pub(super) struct Target {
    pub source: Source,
    /// The stage or specialization, once one is named.
    pub stage: Option<Stage>,
    /// Which of an output's buffers.
    value: usize,
    axis: Option<usize>,
}

impl Target {
    fn new(source: Source) -> Target {
        Target { source, stage: None, value: 0, axis: None }
    }

    pub fn func(&self) -> Result<&Func> {
        match &self.source {
            Source::Func(func) => Ok(func),
            Source::Input(input) => Err(Error::new(format!("`{}` is an input, so it has no schedule", input.name()))
                .help(format!("schedule a copy of it, which {}.in() makes", input.name()))),
        }
    }

    pub fn stage(&self) -> Result<Stage> {
        self.stage.clone().map_or_else(|| self.func().map(Stage::from), Ok)
    }

    pub fn check_whole(&self, directive: &str) -> Result<()> {
        if self.stage.is_none() {
            return Ok(());
        }
        let name = self.source.reference().name;
        Err(Error::new(format!("`{directive}` is about the whole of `{name}`, not a stage or specialization"))
            .help(format!("write {name}.{directive}(...) on a line of its own")))
    }
}

const MAKERS: [&str; 3] = ["in", "clone_in", "rfactor"];

impl Scope<'_> {
    /// A function that a directive makes can be named as a place before that directive.
    pub fn declare_derived(&mut self, statements: &[Statement]) -> Result<()> {
        for statement in statements {
            if let StatementKind::Directives { name: Some(name), .. } = &statement.kind {
                self.on_line(name.line, |scope| scope.check_new(name))?;
                self.sources.insert(name.text.clone(), Source::Func(Func::undefined(&name.text)));
            }
        }
        Ok(())
    }

    pub fn directives(&mut self, name: Option<&Word>, chain: &Term) -> Result<()> {
        let TermKind::Path(base, suffixes) = &chain.kind else {
            return Err(Error::new("expected a directive, such as f.compute_root()"));
        };
        let Some((Suffix::Method(last, args), before)) = suffixes.split_last() else {
            return Err(Error::new("expected a directive at the end of the line").help("a directive ends with `(...)`"));
        };
        let Some(name) = name else { return self.follow(base, suffixes).map(drop) };
        if !MAKERS.contains(&&*last.text) {
            return Err(Error::new("only what `in`, `clone_in` or `rfactor` makes can be given a name")
                .help("end the line there, and go on from the name on the next"));
        }
        let (target, reference) = (self.follow(base, before)?, self.source(name)?.reference());
        let made = self.on_line(last.line, |scope| scope.derive(&target, &last.text, args, Some(reference)))?;
        self.sources.insert(name.text.clone(), Source::Func(made));
        Ok(())
    }

    /// The function, input or stage that an argument names.
    pub fn target(&mut self, term: &Term) -> Result<Target> {
        match &term.kind {
            TermKind::Path(base, suffixes) => self.follow(base, suffixes),
            _ => self.follow(term, &[]),
        }
    }

    fn follow(&mut self, base: &Term, suffixes: &[Suffix]) -> Result<Target> {
        let name = base.as_word().ok_or_else(|| Error::new("expected the name of a function or input"))?;
        // Each of these copies the conditions or the name that those before it built up.
        let nests = |word: &Word| &*word.text == "specialize" || MAKERS.contains(&&*word.text);
        let depth = suffixes.iter().filter(|suffix| matches!(suffix, Suffix::Method(word, _) if nests(word))).count();
        if depth > DEEPEST_SPECIALIZATION {
            return Err(Error::new(format!(
                "the chain has more than {DEEPEST_SPECIALIZATION} of `specialize`, `in`, `clone_in` and `rfactor`"
            )));
        }
        let mut target = Target::new(self.source(name)?);
        for suffix in suffixes {
            let line = if let Suffix::Method(word, _) = suffix { word.line } else { base.line };
            self.on_line(line, |scope| scope.step(&mut target, suffix))?;
        }
        Ok(target)
    }

    fn check_made(&self, target: &Target) -> Result<()> {
        if !target.source.types().is_empty() {
            return Ok(());
        }
        Err(Error::new(format!("`{}` is scheduled before the directive that makes it", target.source.reference().name)))
    }

    fn step(&mut self, target: &mut Target, suffix: &Suffix) -> Result<()> {
        let (method, args) = match suffix {
            _ if let Some(axis) = self.axis(&target.source, suffix)? => {
                target.axis = Some(axis);
                return target.check_whole("dim");
            }
            Suffix::Method(method, args) => (&*method.text, &args[..]),
            Suffix::Pick(value) => {
                target.value = *value;
                return target.func().map(drop);
            }
            Suffix::Member(_) => unreachable!("a member names an axis"),
        };
        if let ("update" | "stage", [] | [_]) = (method, args) {
            let index = args.first().map_or(Ok(0), position)? + usize::from(method == "update");
            let func = target.func()?;
            target.stage = Some(index.checked_sub(1).map_or_else(|| func.into(), |update| func.update(update)));
            return Ok(());
        }
        self.check_made(target)?;
        match (method, args) {
            ("specialize", [condition]) => target.stage = Some(target.stage()?.specialize(self.operand(condition)?)),
            _ if MAKERS.contains(&method) => {
                let made = self.derive(target, method, args, None)?;
                self.sources.entry(made.reference().name).or_insert_with(|| Source::Func(made.clone()));
                *target = Target::new(Source::Func(made));
            }
            ("set_estimate", [axis, min, extent]) if let Some(axis) = axis.as_word() => {
                target.check_whole(method)?;
                let dimension = Dimension::of(target.source.clone(), 0, self.axis_named(&target.source, axis)?);
                dimension.set_estimate(self.operand(min)?, self.operand(extent)?);
            }
            _ if let Some(axis) = target.axis => {
                self.constrain(&Dimension::of(target.source.clone(), target.value, axis), method, args)?;
            }
            _ => self.record(target, method, args)?,
        }
        Ok(())
    }

    fn constrain(&mut self, dimension: &Dimension, method: &str, args: &[Term]) -> Result<()> {
        match (method, args) {
            ("set_bounds", [min, extent]) => dimension.set_bounds(self.operand(min)?, self.operand(extent)?),
            ("set_estimate", [min, extent]) => dimension.set_estimate(self.operand(min)?, self.operand(extent)?),
            (_, [equals]) if let Some(field) = method.strip_prefix("set_").and_then(Field::named) => {
                dimension.constrain(field, self.operand(equals)?)
            }
            _ => {
                return Err(Error::new(format!(
                    "`{method}` with {} arguments is not a fact about an axis",
                    args.len()
                ))
                .help("give set_min, set_extent or set_stride a value, or set_bounds or set_estimate two"));
            }
        };
        Ok(())
    }

    /// The function that `in`, `clone_in` or `rfactor` makes, under the name of `reference` if there is one.
    fn derive(&mut self, target: &Target, method: &str, args: &[Term], reference: Option<FuncRef>) -> Result<Func> {
        self.check_made(target)?;
        if method == "rfactor" {
            let (stage, preserved) = (target.stage()?, preserved_loops(args)?);
            if stage.func().rank() + preserved.len() > MOST_AXES {
                return Err(Error::new(format!("`rfactor` would make a function of more than {MOST_AXES} axes")));
            }
            return Ok(match reference {
                Some(reference) => stage.rfactor_as(reference, preserved),
                None => stage.rfactor(preserved.iter().map(|(name, var)| (&**name, *var))),
            });
        }
        target.check_whole(method)?;
        let clone = method == "clone_in";
        if clone {
            target.func()?;
        }
        let consumers = args.iter().map(|term| self.target(term)?.func().cloned()).collect::<Result<Vec<_>>>()?;
        Ok(match reference {
            Some(reference) => target.source.wrap_as(reference, consumers.iter().map(Func::reference).collect(), clone),
            None => target.source.wrapper(&consumers.iter().collect::<Vec<_>>(), clone),
        })
    }
}

/// The arguments of `rfactor`: `r.x, u`, or any number of such pairs in brackets.
fn preserved_loops(args: &[Term]) -> Result<Vec<(Name, Var)>> {
    let pair = |terms: &[Term]| match terms {
        [rvar, var] => Ok((loop_name(rvar)?, Var::new(&loop_name(var)?))),
        _ => Err(Error::new("`rfactor` takes pairs of a reduction loop and a new variable")
            .help("write it as rfactor(r.x, u) or rfactor((r.x, u), (r.y, v))")),
    };
    match args {
        [first, ..] if !matches!(first.kind, TermKind::Tuple(_)) => Ok(vec![pair(args)?]),
        _ => args.iter().map(|term| pair(if let TermKind::Tuple(terms) = &term.kind { terms } else { &[] })).collect(),
    }
}
