//! Reduction domains: the points that an update runs over.

use super::define::check_rank;
use super::expr::Form;
use super::{Expr, lock, typing};
use crate::schedule::Name;
use std::sync::{Arc, Mutex};
use sylvite_ir::Type;
use sylvite_runtime::{Error, Result};

/// A box of points, x innermost, that an update visits in order.
#[derive(Clone)]
pub struct RDom(Arc<Domain>);

struct Domain {
    name: Name,
    axes: Vec<DomainAxis>,
    predicates: Mutex<Vec<Expr>>,
}

#[derive(Clone)]
pub(super) struct DomainAxis {
    pub name: Name,
    pub min: Expr,
    pub extent: Expr,
}

/// One axis of a reduction domain.
#[derive(Clone)]
pub struct RVar(RDom, usize);

/// `e` as an i32 that can be known before any point is computed.
fn limit(name: &str, e: Expr) -> Result<Expr> {
    let e = if typing::is_literal(&e) || !e.ty().is_integer() { e } else { typing::convert(e, Type::I32) };
    let e = typing::widen_to(&format!("a limit of `{name}`"), e, Type::I32)?;
    if e.is_uniform() {
        return Ok(e);
    }
    Err(Error::new(format!("the limits of `{name}` may depend only on parameters and the shapes of buffers"))
        .help("give it its largest range, and leave points out with `where`"))
}

impl RDom {
    /// A domain with a first value and an extent for each axis. Its variables are `name.x`, `name.y`, `name.z`,
    /// `name.w`, `name.4` and so on.
    #[track_caller]
    pub fn new<A: Into<Expr>, B: Into<Expr>>(name: &str, ranges: impl IntoIterator<Item = (A, B)>) -> RDom {
        let named = |(axis, (min, extent)): (usize, (A, B))| (RDom::axis_name(name, axis), min.into(), extent.into());
        RDom::with_axes(name, ranges.into_iter().enumerate().map(named))
    }

    /// What [`RDom::new`] calls a variable of the domain `name`.
    pub(crate) fn axis_name(name: &str, axis: usize) -> Name {
        let suffix = ["x", "y", "z", "w"].get(axis).map_or_else(|| axis.to_string(), ToString::to_string);
        format!("{name}.{suffix}").into()
    }

    /// A domain whose variables have the given names.
    #[track_caller]
    pub fn with_axes(name: &str, ranges: impl IntoIterator<Item = (Name, Expr, Expr)>) -> RDom {
        let mut axes = Vec::new();
        for (axis, min, extent) in ranges {
            let (min, extent) = (Expr::or_mistake(limit(&axis, min)), Expr::or_mistake(limit(&axis, extent)));
            axes.push(DomainAxis { name: axis, min, extent });
        }
        RDom(Arc::new(Domain { name: name.into(), axes, predicates: Mutex::default() }))
    }

    /// Leaves out the points where `condition` is false, in updates that are defined from now on.
    #[track_caller]
    pub fn where_(&self, condition: impl Into<Expr>) -> &Self {
        let mut predicate = Expr::or_mistake(typing::condition("`where`", condition.into()));
        let mut foreign = false;
        Expr::reform(&mut [&mut predicate], |form| {
            let Form::RVar(domain, axis) = form else { return None };
            foreign |= !domain.is(self);
            Some(Form::DomainAxis(*axis))
        });
        if foreign {
            let message = format!("a condition of `{}` uses a variable of another domain", self.name());
            predicate = Expr::or_mistake(Err(Error::new(message)));
        }
        lock(&self.0.predicates).push(predicate);
        self
    }

    /// The mistake that was made in its limits or conditions, if any.
    pub fn check(&self) -> Result<()> {
        check_rank(self.name(), self.rank())?;
        let axes = self.axes();
        if let Some(twice) =
            (0..axes.len()).find(|&axis| axes[..axis].iter().any(|other| other.name == axes[axis].name))
        {
            return Err(Error::new(format!("`{}` has two axes called `{}`", self.name(), axes[twice].name)));
        }
        self.0
            .axes
            .iter()
            .flat_map(|axis| [&axis.min, &axis.extent])
            .chain(&self.predicates())
            .try_for_each(Expr::check)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// How many axes it has.
    pub fn rank(&self) -> usize {
        self.0.axes.len()
    }

    /// The variable of one axis.
    pub fn axis(&self, axis: usize) -> RVar {
        RVar(self.clone(), axis)
    }

    /// The variable of axis 0.
    pub fn x(&self) -> RVar {
        self.axis(0)
    }

    /// The variable of axis 1.
    pub fn y(&self) -> RVar {
        self.axis(1)
    }

    /// The variable of axis 2.
    pub fn z(&self) -> RVar {
        self.axis(2)
    }

    /// The variable of axis 3.
    pub fn w(&self) -> RVar {
        self.axis(3)
    }

    /// Whether both handles are for one domain.
    pub fn is(&self, other: &RDom) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn axes(&self) -> &[DomainAxis] {
        &self.0.axes
    }

    pub(super) fn predicates(&self) -> Vec<Expr> {
        lock(&self.0.predicates).clone()
    }
}

impl RVar {
    fn axis(&self) -> Result<&DomainAxis> {
        let RVar(domain, axis) = self;
        let missing =
            || Error::new(format!("`{}` has {} axes, so it has no axis {axis}", domain.name(), domain.rank()));
        domain.axes().get(*axis).ok_or_else(missing)
    }

    /// Its name, such as `r.x`.
    pub fn name(&self) -> Name {
        self.axis().map_or_else(|_| format!("{}.{}", self.0.name(), self.1).into(), |axis| axis.name.clone())
    }

    /// Its first value.
    #[track_caller]
    pub fn min(&self) -> Expr {
        Expr::or_mistake(self.axis().map(|axis| axis.min.clone()))
    }

    /// How many values it takes.
    #[track_caller]
    pub fn extent(&self) -> Expr {
        Expr::or_mistake(self.axis().map(|axis| axis.extent.clone()))
    }
}

impl From<&RVar> for Expr {
    #[track_caller]
    fn from(rvar: &RVar) -> Expr {
        Expr::or_mistake(rvar.axis().map(|_| Expr::leaf(Form::RVar(rvar.0.clone(), rvar.1), Type::I32)))
    }
}

impl From<RVar> for Expr {
    #[track_caller]
    fn from(rvar: RVar) -> Expr {
        Expr::from(&rvar)
    }
}

impl From<&RDom> for Expr {
    #[track_caller]
    fn from(domain: &RDom) -> Expr {
        if domain.rank() == 1 {
            return Expr::from(domain.x());
        }
        let message = format!("`{}` has {} axes, so it is not one value", domain.name(), domain.rank());
        Expr::or_mistake(Err(Error::new(message).help("name an axis, such as x")))
    }
}
