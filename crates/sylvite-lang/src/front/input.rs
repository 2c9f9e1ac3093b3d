//! Input arrays, and the shapes of inputs and outputs.

use super::attachment::Attachment;
use super::expr::Form;
use super::journal::Journal;
use super::location::here;
use super::{Expr, Exprs, Func, Source, tick, typing};
use crate::schedule::{Action, Field, FuncRef, Name};
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;
use sylvite_ir::Type;
use sylvite_runtime::{Element, ElementType, Error, Location};

/// An array that each call passes, of a type and rank that are known only at run time.
#[derive(Clone)]
pub struct AnyInput {
    pub(super) decl: Arc<InputDecl>,
    /// Its constraints, and the directives of its wrappers.
    pub(super) journal: Journal,
}

pub(super) struct InputDecl {
    pub id: u64,
    pub name: Name,
    pub element: ElementType,
    pub axes: Vec<Name>,
    pub location: Location,
    pub attachment: Attachment,
}

/// A buffer whose shape an expression reads.
#[derive(Clone)]
pub(super) enum Shaped {
    Input(AnyInput),
    /// One value of an output.
    Output(FuncRef, usize),
}

impl AnyInput {
    /// An input whose axes are called x, y, c, and then by number.
    #[track_caller]
    pub fn new(name: &str, element: ElementType, rank: usize) -> AnyInput {
        let axis =
            |axis: usize| ["x", "y", "c"].get(axis).map_or_else(|| format!("d{axis}").into(), |&name| name.into());
        AnyInput::with_axes(name, element, (0..rank).map(axis).collect())
    }

    /// An input whose axes have these names in messages and in text.
    #[track_caller]
    pub fn with_axes(name: &str, element: ElementType, axes: Vec<Name>) -> AnyInput {
        let decl =
            InputDecl { id: tick(), name: name.into(), element, axes, location: here(), attachment: Attachment::new() };
        AnyInput { decl: Arc::new(decl), journal: Journal::of_input() }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.decl.name
    }

    /// The type of its elements.
    pub fn element(&self) -> ElementType {
        self.decl.element
    }

    /// How many axes it has.
    pub fn rank(&self) -> usize {
        self.decl.axes.len()
    }

    /// How directives name it.
    pub fn reference(&self) -> FuncRef {
        FuncRef { name: self.decl.name.clone(), id: Some(self.decl.id) }
    }

    /// The element at these coordinates.
    #[track_caller]
    pub fn at(&self, at: impl Exprs) -> Expr {
        let at = typing::coordinates(self.name(), self.rank(), at.into_list());
        Expr::or_mistake(at.map(|at| Expr::node(Form::Read(self.clone()), self.element().into(), at)))
    }

    /// The shape of one axis.
    pub fn dim(&self, axis: usize) -> Dimension {
        Dimension { source: self.into(), value: 0, axis }
    }

    /// The extent of axis 0.
    #[track_caller]
    pub fn width(&self) -> Expr {
        self.dim(0).extent()
    }

    /// The extent of axis 1.
    #[track_caller]
    pub fn height(&self) -> Expr {
        self.dim(1).extent()
    }

    /// The extent of axis 2.
    #[track_caller]
    pub fn channels(&self) -> Expr {
        self.dim(2).extent()
    }
}

/// An array of `T` with `N` axes that each call passes.
#[derive(Clone)]
pub struct Input<T, const N: usize>(AnyInput, PhantomData<T>);

impl<T: Element, const N: usize> Input<T, N> {
    /// A new input.
    #[track_caller]
    pub fn new(name: &str) -> Self {
        Input(AnyInput::new(name, T::TYPE, N), PhantomData)
    }
}

impl<T, const N: usize> Deref for Input<T, N> {
    type Target = AnyInput;

    fn deref(&self) -> &AnyInput {
        &self.0
    }
}

/// One axis of an input or of an output's buffer: its shape as expressions, and constraints on that shape.
///
/// A call that breaks a constraint is refused. In return, the compiler may rely on it.
#[derive(Clone)]
pub struct Dimension {
    source: Source,
    value: usize,
    axis: usize,
}

impl Func {
    /// One axis of the buffer that this function fills when it is an output.
    pub fn output_dim(&self, axis: usize) -> Dimension {
        self.output_value_dim(0, axis)
    }

    /// [`Func::output_dim`] for one value of a tuple.
    pub fn output_value_dim(&self, value: usize, axis: usize) -> Dimension {
        Dimension { source: self.into(), value, axis }
    }
}

impl Dimension {
    /// One axis of an input, or of the buffer of one value of an output.
    pub(crate) fn of(source: Source, value: usize, axis: usize) -> Dimension {
        Dimension { source, value, axis }
    }

    /// The first coordinate, the number of them, or the distance between neighbours in elements.
    #[track_caller]
    pub fn field(&self, field: Field) -> Expr {
        let shaped = match &self.source {
            Source::Input(input) if self.axis >= input.rank() => {
                let message = format!("`{}` has {} axes, so it has no axis {}", input.name(), input.rank(), self.axis);
                return Expr::or_mistake(Err(Error::new(message)));
            }
            Source::Input(input) => Shaped::Input(input.clone()),
            Source::Func(func) => Shaped::Output(func.reference(), self.value),
        };
        Expr::leaf(Form::Shape(shaped, self.axis, field), Type::I32)
    }

    /// The first coordinate.
    #[track_caller]
    pub fn min(&self) -> Expr {
        self.field(Field::Min)
    }

    /// How many coordinates there are.
    #[track_caller]
    pub fn extent(&self) -> Expr {
        self.field(Field::Extent)
    }

    /// The last coordinate.
    #[track_caller]
    pub fn max(&self) -> Expr {
        self.min() + (self.extent() - 1)
    }

    /// The distance between neighbours, in elements.
    #[track_caller]
    pub fn stride(&self) -> Expr {
        self.field(Field::Stride)
    }

    /// Requires one number of the shape to equal `equals`.
    #[track_caller]
    pub fn constrain(&self, field: Field, equals: impl Into<Expr>) -> &Self {
        self.source.record(Action::Constrain { value: self.value, axis: self.axis, field, equals: equals.into() });
        self
    }

    /// Requires this first coordinate.
    #[track_caller]
    pub fn set_min(&self, min: impl Into<Expr>) -> &Self {
        self.constrain(Field::Min, min)
    }

    /// Requires this extent.
    #[track_caller]
    pub fn set_extent(&self, extent: impl Into<Expr>) -> &Self {
        self.constrain(Field::Extent, extent)
    }

    /// Requires this stride.
    #[track_caller]
    pub fn set_stride(&self, stride: impl Into<Expr>) -> &Self {
        self.constrain(Field::Stride, stride)
    }

    /// Requires this first coordinate and extent.
    #[track_caller]
    pub fn set_bounds(&self, min: impl Into<Expr>, extent: impl Into<Expr>) -> &Self {
        self.set_min(min).set_extent(extent)
    }

    /// Says what is typical, for planning ahead of time. Nothing is required.
    #[track_caller]
    pub fn set_estimate(&self, min: impl Into<Expr>, extent: impl Into<Expr>) -> &Self {
        self.source.record(Action::Estimate { axis: self.axis, min: min.into(), extent: extent.into() });
        self
    }
}
