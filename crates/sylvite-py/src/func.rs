//! Functions: defining them, calling them and reading their definitions back.

use crate::directives::PyStage;
use crate::domain::PyRVar;
use crate::error::{OrRaise, refusal};
use crate::expr::PyVar;
use crate::input::{PyDimension, source};
use crate::operand::{Operand, Term, Update, Value, exprs, terms};
use crate::scalar::Element;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use sylvite::{Boundary, Expr, Func, Source, Stage};
use sylvite_lang::front::Declared;

/// The part of `Func` that holds the function.
#[pyclass(frozen, subclass, extends = PyStage, name = "Func", module = "sylvite._native")]
pub struct PyFunc {
    pub func: Func,
    declared: Declared,
}

/// A function as a result. Python's `Func` is made from it.
pub struct Handle(pub Func);

impl<'py> IntoPyObject<'py> for Handle {
    type Target = PyFunc;
    type Output = Bound<'py, PyFunc>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        self.0.check().or_raise()?;
        Bound::new(py, PyFunc::init(self.0, Declared::default()))
    }
}

impl PyFunc {
    fn init(func: Func, declared: Declared) -> PyClassInitializer<Self> {
        PyClassInitializer::from(PyStage(Stage::from(&func))).add_subclass(PyFunc { func, declared })
    }

    /// The coordinates and values of a definition, with the placeholder and the declaration taken into account.
    fn prepare(&self, at: Vec<Expr>, values: Vec<Expr>) -> PyResult<(Vec<Expr>, Vec<Expr>)> {
        let at = self.func.expand_placeholder(at, &values);
        let first = !self.func.is_defined();
        let values = if first { self.declared.conform(&self.func, at.len(), values).or_raise()? } else { values };
        Ok((at, values))
    }
}

fn written(at: &[Expr]) -> Vec<String> {
    at.iter().map(Expr::to_string).collect()
}

#[pymethods]
impl PyFunc {
    /// A new function of a name, or another handle for one that exists.
    #[new]
    #[pyo3(signature = (origin, types = None, rank = None))]
    fn new(
        origin: &Bound<'_, PyAny>,
        types: Option<Vec<Element>>,
        rank: Option<usize>,
    ) -> PyResult<PyClassInitializer<Self>> {
        if let Ok(other) = origin.cast::<PyFunc>() {
            return Ok(Self::init(other.get().func.clone(), other.get().declared.clone()));
        }
        let types = types.map(|types| types.into_iter().map(|element| element.0).collect());
        Ok(Self::init(Func::undefined(origin.extract()?), Declared { types, rank }))
    }

    fn __getitem__(&self, at: &Bound<'_, PyAny>) -> PyResult<Py<FuncRef>> {
        let call = Operand(Value::Call(self.func.clone(), exprs(at)?));
        Py::new(at.py(), PyClassInitializer::from(call).add_subclass(FuncRef))
    }

    fn __setitem__(&self, at: &Bound<'_, PyAny>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let at = exprs(at)?;
        if let Ok(operand) = value.cast::<Operand>()
            && let Value::Update(Update { func, at: read, op, values }) = &operand.get().0
            && func.reference() == self.func.reference()
            && written(read) == written(&at)
        {
            let (at, values) = self.prepare(at, values.clone())?;
            return func.try_combine(at, *op, values).or_raise();
        }
        let (at, values) = self.prepare(at, exprs(value)?)?;
        self.func.try_set(at, values).or_raise()
    }

    /// Its name, which other functions may share.
    fn name(&self) -> &str {
        self.func.name()
    }

    /// Whether it has a definition.
    fn defined(&self) -> bool {
        self.func.is_defined()
    }

    /// How many coordinates it has.
    fn dimensions(&self) -> PyResult<usize> {
        let rank = if self.func.is_defined() { Some(self.func.rank()) } else { self.declared.rank };
        rank.ok_or_else(|| refusal(format!("`{}` has no definition yet, so it has no axes", self.name())))
    }

    /// The type of each of its values.
    fn types(&self) -> PyResult<Vec<Element>> {
        let types = if self.func.is_defined() { Some(self.func.types()) } else { self.declared.types.clone() };
        let types = types.ok_or_else(|| refusal(format!("`{}` has no definition yet, so no type", self.name())))?;
        Ok(types.into_iter().map(Element).collect())
    }

    /// Its coordinates.
    fn args(&self, py: Python<'_>) -> PyResult<Vec<Py<PyVar>>> {
        self.func.vars().into_iter().map(|var| PyVar::wrap(py, var)).collect()
    }

    /// How many updates follow its first definition.
    fn num_update_definitions(&self) -> usize {
        self.func.update_count()
    }

    #[expect(clippy::type_complexity, reason = "it is a Python tuple")]
    fn _parts(&self, py: Python<'_>, stage: usize) -> PyResult<(Vec<Term>, Vec<Term>, Vec<Py<PyRVar>>)> {
        let parts = self.func.parts(stage).or_raise()?;
        let rvars = (0..parts.domain.rank()).map(|axis| PyRVar::wrap(py, parts.domain.axis(axis)));
        Ok((terms(parts.at), terms(parts.values), rvars.collect::<PyResult<_>>()?))
    }

    /// Whether a directive made it, so that its stages exist only once it is compiled.
    fn _is_derived(&self) -> bool {
        self.func.is_defined() && self.func.parts(0).is_err()
    }

    fn _update(&self, index: u32) -> PyStage {
        PyStage(self.func.update(index as usize))
    }

    fn _dim(&self, value: usize, axis: usize) -> PyDimension {
        PyDimension(self.func.output_value_dim(value, axis))
    }

    /// A wrapper or clone of a function or input, for `consumers`.
    #[staticmethod]
    fn _wrap(origin: &Bound<'_, PyAny>, consumers: Vec<PyRef<'_, PyFunc>>, clone: bool) -> PyResult<Handle> {
        let consumers: Vec<&Func> = consumers.iter().map(|consumer| &consumer.func).collect();
        Ok(Handle(match source(origin)? {
            Source::Func(func) if !func.is_defined() => {
                return Err(refusal(format!("`{}` must be defined before it is wrapped", func.name())));
            }
            Source::Func(func) if clone => func.clone_in(&consumers),
            Source::Func(func) => func.in_(&consumers),
            Source::Input(input) => input.in_(&consumers),
        }))
    }

    /// `origin` under the boundary condition called `kind`, outside `bounds` or else outside its own.
    #[staticmethod]
    fn _bounded(
        kind: &str,
        origin: &Bound<'_, PyAny>,
        bounds: Option<Vec<Option<(Term, Term)>>>,
        exterior: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Handle> {
        use Boundary::*;
        let exterior = ConstantExterior(exterior.map(exprs).transpose()?.unwrap_or_default());
        let kinds = [RepeatEdge, RepeatImage, MirrorImage, MirrorInterior, exterior];
        let boundary = kinds.into_iter().find(|boundary| boundary.name() == kind);
        let boundary = boundary.ok_or_else(|| refusal(format!("`{kind}` is not a boundary condition")))?;
        let source = source(origin)?;
        let bounds = match (bounds, &source) {
            (Some(bounds), _) => bounds.into_iter().map(|axis| axis.map(|(min, extent)| (min.0, extent.0))).collect(),
            (None, Source::Input(_)) => source.bounds(),
            (None, Source::Func(func)) => {
                return Err(refusal(format!("`{}` has no edges, so `{kind}` needs its bounds", func.name())));
            }
        };
        Ok(Handle(boundary.apply(kind, &source, &bounds)))
    }
}

/// A function at some coordinates: one value, or a tuple that can be indexed and unpacked.
#[pyclass(frozen, extends = Operand, module = "sylvite")]
pub struct FuncRef;

#[pymethods]
impl FuncRef {
    /// How many values it has.
    fn size(this: &Bound<'_, Self>) -> PyResult<usize> {
        Ok(this.as_super().get().0.tuple()?.len())
    }

    fn __len__(this: &Bound<'_, Self>) -> PyResult<usize> {
        Self::size(this)
    }

    fn __getitem__(this: &Bound<'_, Self>, index: isize) -> PyResult<Py<FuncTupleElementRef>> {
        let mut values = this.as_super().get().0.tuple()?;
        let index = if index < 0 { values.len().checked_add_signed(index) } else { Some(index.cast_unsigned()) };
        let index = index.filter(|&index| index < values.len());
        let index = index.ok_or_else(|| PyIndexError::new_err("the function has no such value"))?;
        Py::new(this.py(), Operand::base(values.swap_remove(index)).add_subclass(FuncTupleElementRef(index)))
    }
}

/// One value of a function that has several.
#[pyclass(frozen, extends = Operand, module = "sylvite")]
pub struct FuncTupleElementRef(usize);

#[pymethods]
impl FuncTupleElementRef {
    /// Which value it is.
    fn index(&self) -> usize {
        self.0
    }
}
