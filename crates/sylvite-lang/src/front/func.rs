//! Functions: the handle, and calls to it.

use super::expr::Form;
use super::journal::Journal;
use super::location::here;
use super::rdom::DomainAxis;
use super::{Expr, Exprs, Source, Var, lock, tick, typing};
use crate::ExternalFn;
use crate::schedule::{FuncRef, Name};
use std::sync::{Arc, Mutex, MutexGuard};
use sylvite_runtime::{ElementType, Error, Location, Result};

/// A function from integer coordinates to one value or a tuple of them, defined at every point.
///
/// It is a handle: copies share the definitions and the schedule.
#[derive(Clone)]
pub struct Func(Arc<Shared>);

struct Shared {
    reference: FuncRef,
    location: Location,
    journal: Journal,
    body: Mutex<Body>,
    origin: Origin,
}

/// A function that a directive made is only a name to schedule by.
pub(super) enum Origin {
    User,
    /// A wrapper or clone, which has the values of its source.
    CopyOf(Source),
    /// The intermediate of an `rfactor` of the function of this name.
    PartOf(Name),
}

#[derive(Clone, Default)]
pub(super) struct Body {
    pub vars: Vec<Var>,
    pub types: Vec<ElementType>,
    pub stages: Vec<Assignment>,
    pub external: Option<External>,
    /// The first function that was defined in terms of this one, which can then no longer change.
    pub used_by: Option<Name>,
    /// When its last definition was made. Those of the functions that it calls were made earlier.
    pub finished: u64,
    pub mistake: Option<Error>,
}

#[derive(Clone)]
pub(super) struct Assignment {
    pub at: Vec<Expr>,
    pub values: Vec<Expr>,
    pub domain: Vec<DomainAxis>,
    pub predicates: Vec<Expr>,
    pub location: Location,
}

#[derive(Clone)]
pub(super) struct External {
    pub code: ExternalFn,
    pub footprint: Vec<Expr>,
    pub scalars: Vec<Expr>,
}

impl Body {
    /// Every expression in every definition.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let stages = self.stages.iter().flat_map(|stage| {
            let limits = stage.domain.iter().flat_map(|axis| [&axis.min, &axis.extent]);
            limits.chain(&stage.predicates).chain(&stage.at).chain(&stage.values)
        });
        stages.chain(self.external.iter().flat_map(|external| external.footprint.iter().chain(&external.scalars)))
    }
}

impl Func {
    /// A function that is yet to be defined.
    #[track_caller]
    pub fn undefined(name: &str) -> Func {
        Func::with_origin(FuncRef { name: name.into(), id: Some(tick()) }, Journal::default(), Origin::User)
    }

    #[track_caller]
    pub(super) fn with_origin(reference: FuncRef, journal: Journal, origin: Origin) -> Func {
        Func(Arc::new(Shared { reference, location: here(), journal, body: Mutex::default(), origin }))
    }

    /// Its name, which other functions may share.
    pub fn name(&self) -> &str {
        &self.0.reference.name
    }

    /// How directives name it.
    pub fn reference(&self) -> FuncRef {
        self.0.reference.clone()
    }

    /// Its coordinates; none until it is defined.
    pub fn vars(&self) -> Vec<Var> {
        self.body().vars.clone()
    }

    /// How many coordinates it has.
    pub fn rank(&self) -> usize {
        self.body().vars.len()
    }

    /// The type of each of its values; none until it is defined.
    pub fn types(&self) -> Vec<ElementType> {
        self.body().types.clone()
    }

    /// Whether it has a definition.
    pub fn is_defined(&self) -> bool {
        !self.body().types.is_empty()
    }

    /// How many updates follow its first definition.
    pub fn update_count(&self) -> usize {
        self.body().stages.len().saturating_sub(1)
    }

    /// The first mistake that was made in defining it, if any.
    pub fn check(&self) -> Result<()> {
        self.body().mistake.clone().map_or(Ok(()), Err)
    }

    /// Its value at these coordinates.
    #[track_caller]
    pub fn at(&self, at: impl Exprs) -> Expr {
        let mut values = self.tuple_at(at);
        if values.len() == 1 {
            return values.remove(0);
        }
        let message = format!("`{}` has {} values, but is used as one", self.name(), values.len());
        Expr::or_mistake(Err(Error::new(message).help("pick one of them")))
    }

    /// Each of its values at these coordinates.
    #[track_caller]
    pub fn tuple_at(&self, at: impl Exprs) -> Vec<Expr> {
        let types = self.types();
        let at = self.check().and_then(|()| match &self.0.origin {
            Origin::PartOf(whole) => {
                Err(Error::new(format!("`{}` is a part of `{whole}`, and cannot be called", self.name())))
            }
            _ if types.is_empty() => Err(Error::new(format!("`{}` is used before it is defined", self.name()))
                .help("define it first; a function can refer to itself only in an update")),
            _ => typing::coordinates(self.name(), self.rank(), at.into_list()),
        });
        match (at, &self.0.origin) {
            (Err(error), _) => vec![Expr::or_mistake(Err(error)); types.len().max(1)],
            (Ok(at), Origin::CopyOf(source)) => source.tuple_at(at),
            (Ok(at), _) => {
                let call = |(value, &ty): (usize, &ElementType)| {
                    Expr::node(Form::Call(self.clone(), value), ty.into(), at.clone())
                };
                types.iter().enumerate().map(call).collect()
            }
        }
    }

    /// For a function that has no definition of its own.
    pub(super) fn set_shape(&self, vars: Vec<Var>, types: Vec<ElementType>) {
        let mut body = self.body();
        (body.vars, body.types) = (vars, types);
    }

    pub(super) fn id(&self) -> u64 {
        self.0.reference.id.unwrap_or_default()
    }

    pub(super) fn location(&self) -> &Location {
        &self.0.location
    }

    pub(super) fn origin(&self) -> &Origin {
        &self.0.origin
    }

    pub(super) fn journal(&self) -> &Journal {
        &self.0.journal
    }

    pub(super) fn body(&self) -> MutexGuard<'_, Body> {
        lock(&self.0.body)
    }
}
