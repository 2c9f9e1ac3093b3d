//! The names that are in force at a point in a file, and the errors for those that are not.

use super::outline::{Outline, cycle_through};
use crate::front::{AnyParam, Draft, Expr, Func, RDom, RVar, Source, StandIns, Var, with_location};
use crate::schedule::{Name, Trusted};
use crate::text::choices::suggest;
use crate::text::syntax::{File, StatementKind, Word};
use crate::unique_names::UniqueNames;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;
use std::sync::Arc;
use sylvite_runtime::{Error, Location, Result};

pub(super) struct Scope<'a> {
    syntax: &'a File,
    file: Arc<str>,
    trusted: Option<Trusted>,
    pub outline: Outline,
    pub draft: Draft,
    pub outputs: FxHashSet<Name>,
    /// Inputs and functions. A function is here before it is defined, since an output's shape can be used earlier.
    pub sources: FxHashMap<Name, Source>,
    /// The inputs and functions that were declared without quotes, and so hide built-in functions.
    pub hiding: FxHashSet<Name>,
    pub params: FxHashMap<Name, AnyParam>,
    pub bindings: FxHashMap<Name, Binding>,
    pub domains: FxHashMap<Name, RDom>,
    /// The variables of the function that is being defined, or that will be next.
    pub own_variables: Rc<[Name]>,
    pub taken: UniqueNames,
}

pub(super) enum Binding {
    Let(Vec<Expr>),
    Axis(RVar),
}

pub(super) fn declared_twice(name: &Word) -> Error {
    Error::new(format!("`{}` is declared twice", name.text)).help("give one of them another name")
}

impl<'a> Scope<'a> {
    pub fn new(syntax: &'a File, file: &str, trusted: Option<Trusted>) -> Scope<'a> {
        let (outline, mut taken) = (Outline::of(syntax), UniqueNames::default());
        outline.lines.keys().for_each(|name| taken.reserve(name.clone()));
        Scope {
            syntax,
            file: file.into(),
            trusted,
            outline,
            draft: Draft { arguments: Some(Vec::new()), ..Draft::default() },
            outputs: Default::default(),
            sources: Default::default(),
            hiding: Default::default(),
            params: Default::default(),
            bindings: Default::default(),
            domains: Default::default(),
            own_variables: Default::default(),
            taken,
        }
    }

    /// Leaves out a function that comes after an argument of its name, so that the later of the two is refused.
    pub fn declare_functions(&mut self) {
        let mut seen = FxHashSet::default();
        for statement in &self.syntax.statements {
            if let StatementKind::Input { name, .. } | StatementKind::Param { name, .. } = &statement.kind {
                seen.insert(&name.text);
            } else if let Some(name) = statement.function().filter(|name| seen.insert(&name.text)) {
                let func = with_location(self.location(name.line), || Func::undefined(&name.text));
                self.sources.insert(name.text.clone(), Source::Func(func));
            }
        }
    }

    /// Starts from the names of an existing pipeline.
    pub fn adopt(&mut self, stand_ins: &StandIns) {
        self.sources.extend(stand_ins.sources.iter().map(|source| (source.reference().name, source.clone())));
        self.params.extend(stand_ins.params.iter().map(|param| (param.name().into(), param.clone())));
    }

    pub fn location(&self, line: u32) -> Location {
        Location::new(self.file.clone(), line)
    }

    /// Runs `build`, and attributes what it builds or fails with to `line`.
    pub fn on_line<T>(&mut self, line: u32, build: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        with_location(self.location(line), || build(self)).map_err(|error| error.at(&self.location(line)))
    }

    /// Fails unless the caller has vouched for the text, which uses the unsafe operation `what`.
    pub fn trust(&self, what: &str) -> Result<Trusted> {
        self.trusted.ok_or_else(|| {
            Error::new(format!("`{what}` is unsafe, and this text is not trusted"))
                .help("remove it, or read the text with `parse_trusted`")
        })
    }

    /// Fails if an input, function or parameter has this name.
    pub fn check_new(&self, name: &Word) -> Result<()> {
        if !self.sources.contains_key(&name.text) && !self.params.contains_key(&name.text) {
            return Ok(());
        }
        Err(declared_twice(name))
    }

    pub fn source(&self, name: &Word) -> Result<Source> {
        let unknown = || self.unknown(name, "a function or input", self.sources.keys().map(|name| &**name));
        self.sources.get(&name.text).cloned().ok_or_else(unknown)
    }

    /// An input, or a function that has a definition by now.
    pub fn defined_source(&self, name: &Word) -> Result<Source> {
        match self.source(name)? {
            Source::Func(func) if !func.is_defined() => Err(self.too_early(name)),
            source => Ok(source),
        }
    }

    pub fn domain(&self, name: &Word) -> Result<RDom> {
        let unknown = || self.unknown(name, "a domain", self.domains.keys().map(|name| &**name));
        self.domains.get(&name.text).cloned().ok_or_else(unknown)
    }

    pub fn param(&self, name: &Word) -> Result<Expr> {
        let unknown = || self.unknown(name, "a parameter", self.params.keys().map(|name| &**name));
        self.params.get(&name.text).map(Expr::from).ok_or_else(unknown)
    }

    /// What a name stands for on its own.
    pub fn named(&self, word: &Word) -> Result<Vec<Expr>> {
        let name = &word.text;
        Ok(vec![match self.bindings.get(name) {
            _ if self.own_variables.contains(name) => Var::new(name).into(),
            Some(Binding::Let(values)) => return Ok(values.clone()),
            Some(Binding::Axis(axis)) => axis.into(),
            None if let Some(param) = self.params.get(name) => param.into(),
            None if let Some(domain) = self.domains.get(name) => domain.into(),
            None if self.outline.variables.contains(name) => Var::new(name).into(),
            None if self.sources.contains_key(name) => {
                return Err(Error::new(format!("`{name}` is used without coordinates"))
                    .help(format!("call it, as in {name}(x, y)")));
            }
            None => {
                let names = self.bindings.keys().chain(self.params.keys()).chain(self.domains.keys());
                return Err(self.unknown(word, "a value", names.chain(&self.outline.variables).map(|name| &**name)));
            }
        }])
    }

    /// The error for a name that should be `wanted`, as the `candidates` are.
    fn unknown<'b>(&self, word: &Word, wanted: &str, candidates: impl Iterator<Item = &'b str>) -> Error {
        let name = &word.text;
        let error = match self.outline.lines.get(name) {
            Some(&line) if line >= word.line => return self.too_early(word),
            Some(_) => Error::new(format!("`{name}` is not {wanted}")),
            None => suggest(Error::new(format!("`{name}` is not defined")), name, candidates),
        };
        error.at(&self.location(word.line))
    }

    /// The error for a name that is declared only later.
    pub fn too_early(&self, word: &Word) -> Error {
        let (name, line) = (&word.text, self.outline.lines.get(&word.text).copied().unwrap_or(word.line));
        let error = match cycle_through(self.syntax, name) {
            Some(path) => {
                Error::new(format!("there is a cycle: `{name}` uses `{}`", path[1..].join("`, which uses `")))
                    .help("a function can use its own values only in an update, after its first definition")
            }
            None => Error::new(format!("`{name}` is used before it is defined"))
                .help(format!("move its definition, on line {line}, above this statement")),
        };
        error.at(&self.location(word.line))
    }
}
