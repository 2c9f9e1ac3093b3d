//! Boundary conditions: functions that extend an input or function beyond a box.

use super::ops::{clamp, likely, select};
use super::{AnyInput, Expr, Exprs, Func, Input, Var, typing};
use crate::schedule::FuncRef;
use sylvite_ir::Type;
use sylvite_runtime::{ElementType, Error, Result};

/// Something that can be read at coordinates.
#[derive(Clone)]
#[allow(missing_docs)]
pub enum Source {
    Func(Func),
    Input(AnyInput),
}

/// What lies outside a box.
#[derive(Clone)]
pub enum Boundary {
    /// The nearest point of the box.
    RepeatEdge,
    /// Copies of the box.
    RepeatImage,
    /// Reflections of the box, in which the edge appears twice.
    MirrorImage,
    /// Reflections about the edge, which appears once.
    MirrorInterior,
    /// These values, one for each of the source's or one for all.
    ConstantExterior(Vec<Expr>),
}

impl Source {
    /// How directives name it.
    pub fn reference(&self) -> FuncRef {
        match self {
            Source::Func(func) => func.reference(),
            Source::Input(input) => input.reference(),
        }
    }

    /// Its coordinates. An input's are named after its axes.
    pub fn vars(&self) -> Vec<Var> {
        match self {
            Source::Func(func) => func.vars(),
            Source::Input(input) => input.decl.axes.iter().map(|name| Var::new(name)).collect(),
        }
    }

    /// The type of each of its values.
    pub fn types(&self) -> Vec<ElementType> {
        match self {
            Source::Func(func) => func.types(),
            Source::Input(input) => vec![input.element()],
        }
    }

    /// Each of its values at these coordinates.
    #[track_caller]
    pub fn tuple_at(&self, at: impl Exprs) -> Vec<Expr> {
        match self {
            Source::Func(func) => func.tuple_at(at),
            Source::Input(input) => vec![input.at(at)],
        }
    }

    /// The first coordinate and extent of each axis of an input. A function has no limits.
    pub fn bounds(&self) -> Vec<Option<(Expr, Expr)>> {
        let Source::Input(input) = self else { return Vec::new() };
        (0..input.rank()).map(|axis| Some((input.dim(axis).min(), input.dim(axis).extent()))).collect()
    }
}

impl Boundary {
    /// One of each kind. The exterior has no values yet.
    pub(crate) fn kinds() -> [Boundary; 5] {
        use Boundary::*;
        [RepeatEdge, RepeatImage, MirrorImage, MirrorInterior, ConstantExterior(Vec::new())]
    }

    /// Its name as a function.
    pub fn name(&self) -> &'static str {
        match self {
            Boundary::RepeatEdge => "repeat_edge",
            Boundary::RepeatImage => "repeat_image",
            Boundary::MirrorImage => "mirror_image",
            Boundary::MirrorInterior => "mirror_interior",
            Boundary::ConstantExterior(_) => "constant_exterior",
        }
    }

    /// A function called `name` that equals `source` inside `bounds`: a first coordinate and an extent for each
    /// axis. An axis that has `None`, or is left off the end, is not limited.
    #[track_caller]
    pub fn apply(&self, name: &str, source: &Source, bounds: &[Option<(Expr, Expr)>]) -> Func {
        let (vars, values) = self.expand(source, bounds);
        Func::new(name, vars, values)
    }

    /// [`Boundary::apply`] for a function that is still undefined.
    #[track_caller]
    pub(crate) fn define(&self, func: &Func, source: &Source, bounds: &[Option<(Expr, Expr)>]) -> Result<()> {
        if func.is_defined() {
            return Err(Error::new("it is already defined"));
        }
        let (vars, values) = self.expand(source, bounds);
        func.try_set(vars, values)
    }

    #[track_caller]
    fn expand(&self, source: &Source, bounds: &[Option<(Expr, Expr)>]) -> (Vec<Var>, Vec<Expr>) {
        let mut vars = source.vars();
        vars.extend((vars.len()..bounds.len()).map(Var::implicit));
        let (mut at, mut inside) = (Vec::new(), Vec::new());
        for (axis, &var) in vars.iter().enumerate() {
            let Some(Some((min, extent))) = bounds.get(axis) else {
                at.push(Expr::from(var));
                continue;
            };
            let limit = |e: &Expr| typing::widen_to("the limit of a boundary condition", e.clone(), Type::I32);
            let (min, extent) = (Expr::or_mistake(limit(min)), Expr::or_mistake(limit(extent)));
            let max = &min + (&extent - 1);
            let within = min.le(var) & max.ge(var);
            let position = match self.folded(var - &min, extent) {
                Some(folded) => select(likely(&within), var, folded + &min),
                None => var.into(),
            };
            at.push(clamp(likely(position), min, max));
            inside.push(within);
        }
        let mut values = source.tuple_at(at);
        if let Boundary::ConstantExterior(outside) = self
            && outside.len() != 1
            && outside.len() != values.len()
        {
            let message = format!("it has {} values, but {} are given for the exterior", values.len(), outside.len());
            values = vec![Expr::or_mistake(Err(Error::new(message)))];
        }
        if let (Boundary::ConstantExterior(outside), Some(inside)) = (self, inside.into_iter().reduce(|a, b| a & b)) {
            for (value, outside) in values.iter_mut().zip(outside.iter().cycle()) {
                let outside =
                    value.check().and_then(|()| typing::widen_to("the exterior value", outside.clone(), value.ty()));
                *value = select(likely(&inside), &*value, Expr::or_mistake(outside));
            }
        }
        (vars, values)
    }

    /// Where in `0..extent` the point at `offset` from the start of the box comes from, for the periodic kinds.
    fn folded(&self, offset: Expr, extent: Expr) -> Option<Expr> {
        let mirror = |period: &Expr, last: &Expr| {
            let along = &offset % period;
            select((&offset / period % 2).eq(0), &along, last - &along)
        };
        match self {
            Boundary::RepeatImage => Some(&offset % extent),
            Boundary::MirrorImage => Some(mirror(&extent, &(&extent - 1))),
            Boundary::MirrorInterior => Some(mirror(&(&extent - 1), &(&extent - 1))),
            Boundary::RepeatEdge | Boundary::ConstantExterior(_) => None,
        }
    }
}

impl Func {
    /// This function inside a box, given as a first coordinate and an extent for each axis, and `boundary` outside.
    #[track_caller]
    pub fn bounded<A: Into<Expr>, B: Into<Expr>>(
        &self,
        boundary: Boundary,
        bounds: impl IntoIterator<Item = (A, B)>,
    ) -> Func {
        let bounds: Vec<_> = bounds.into_iter().map(|(min, extent)| Some((min.into(), extent.into()))).collect();
        boundary.apply(boundary.name(), &self.into(), &bounds)
    }
}

macro_rules! shorthands {
    ($($name:ident $variant:ident,)*) => {$(
        #[doc = concat!("This input, with [`Boundary::", stringify!($variant), "`] outside it.")]
        #[track_caller]
        pub fn $name(&self) -> Func {
            self.bounded(Boundary::$variant)
        }
    )*};
}

impl AnyInput {
    /// This input, with `boundary` outside it.
    #[track_caller]
    pub fn bounded(&self, boundary: Boundary) -> Func {
        let source = Source::from(self);
        boundary.apply(boundary.name(), &source, &source.bounds())
    }

    shorthands! {
        repeat_edge RepeatEdge, repeat_image RepeatImage, mirror_image MirrorImage, mirror_interior MirrorInterior,
    }

    /// This input, with `value` outside it.
    #[track_caller]
    pub fn constant_exterior(&self, value: impl Into<Expr>) -> Func {
        self.bounded(Boundary::ConstantExterior(vec![value.into()]))
    }
}

impl From<&Func> for Source {
    fn from(func: &Func) -> Source {
        Source::Func(func.clone())
    }
}

impl From<&AnyInput> for Source {
    fn from(input: &AnyInput) -> Source {
        Source::Input(input.clone())
    }
}

impl<T, const N: usize> From<&Input<T, N>> for Source {
    fn from(input: &Input<T, N>) -> Source {
        Source::from(&**input)
    }
}
