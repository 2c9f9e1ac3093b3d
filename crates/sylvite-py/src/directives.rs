//! Records scheduling directives. Python's methods resolve their overloads, and end here.

use crate::domain::loop_name;
use crate::error::{OrRaise, refusal};
use crate::expr::PyVar;
use crate::func::{Handle, PyFunc};
use crate::input::source;
use crate::operand::{Term, expr};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};
use sylvite::{Align, Level, LoopName, Memory, Partition, Stage, Tail, Trace};
use sylvite_lang::schedule::{Action, Name, Run};

/// The part of `Stage` and `Func` that takes directives.
#[pyclass(frozen, subclass, name = "Stage", module = "sylvite._native")]
pub struct PyStage(pub Stage);

/// The one of `all` that a Python enum's member, or a string, has the name of.
fn choice<T: Debug + Copy>(object: &Bound<'_, PyAny>, all: &[T]) -> PyResult<T> {
    let name: String = object.extract().or_else(|_| object.getattr(intern!(object.py(), "name"))?.extract())?;
    let found = all.iter().find(|candidate| format!("{candidate:?}") == name);
    found.copied().ok_or_else(|| refusal(format!("{object} is not supported here; the choices are {all:?}")))
}

fn tail(object: &Bound<'_, PyAny>) -> PyResult<Tail> {
    use Tail::*;
    let guards = [Auto, GuardWithIf, Predicate, PredicateLoads, PredicateStores];
    choice(object, &[&guards[..], &[RoundUp, RoundUpAndBlend, ShiftInwards, ShiftInwardsAndBlend]].concat())
}

impl PyStage {
    fn loop_name(&self, object: &Bound<'_, PyAny>) -> PyResult<Name> {
        Ok(self.0.func().loop_called(loop_name(object)?))
    }

    fn action(&self, name: &str, operands: &[Bound<'_, PyAny>]) -> PyResult<Action> {
        let var = |object| self.loop_name(object);
        let vars = || operands.iter().map(var).collect::<PyResult<Vec<_>>>();
        let level = |object: &Bound<'_, PyAny>| Ok::<_, PyErr>(object.cast::<PyLevel>()?.get().0.clone());
        let run = |object| choice(object, &[Run::Serial, Run::Parallel, Run::Unrolled, Run::Vectorized]);
        let policy = |object| choice(object, &[Partition::Auto, Partition::Never, Partition::Always]);
        Ok(match (name, operands) {
            ("split", [old, outer, inner, factor, how]) => Action::Split {
                old: var(old)?,
                outer: var(outer)?,
                inner: var(inner)?,
                factor: expr(factor)?,
                tail: tail(how)?,
            },
            ("fuse", [inner, outer, fused]) => {
                Action::Fuse { inner: var(inner)?, outer: var(outer)?, fused: var(fused)? }
            }
            ("rename", [old, new]) => Action::Rename { old: var(old)?, new: var(new)? },
            ("reorder", _) => Action::Reorder(vars()?),
            ("run", [how, at]) => Action::Run { var: var(at)?, how: run(how)?, factor: None },
            ("run", [how, at, factor, last]) => {
                Action::Run { var: var(at)?, how: run(how)?, factor: Some((expr(factor)?, tail(last)?)) }
            }
            ("partition", [how]) => Action::Partition { var: None, policy: policy(how)? },
            ("partition", [how, at]) => Action::Partition { var: Some(var(at)?), policy: policy(how)? },
            ("atomic", [unchecked]) => Action::Atomic { unchecked: unchecked.is_truthy()? },
            ("stream_stores", []) => Action::StreamStores,
            ("specialize_fail", [message]) => Action::SpecializeFail(message.extract()?),
            ("compute_with", [at, how]) => match level(at)?.resolved().or_raise()? {
                Level::At { func: other, stage, var } => {
                    let align = choice(how, &[Align::Auto, Align::Start, Align::End, Align::None])?;
                    Action::ComputeWith { other, stage: stage.unwrap_or(0), var, align }
                }
                _ => return Err(refusal("`compute_with` needs a loop of another function")),
            },
            ("prefetch", [read, at, from, offset]) => Action::Prefetch {
                source: source(read)?.reference(),
                at: var(at)?,
                from: var(from)?,
                offset: expr(offset)?,
            },
            ("compute_at", [at]) => Action::Compute(level(at)?),
            ("store_at", [at]) => Action::Store(level(at)?),
            ("hoist_storage", [at]) => Action::HoistStorage(level(at)?),
            ("store_in", [memory]) => {
                Action::StoreIn(choice(memory, &[Memory::Auto, Memory::Heap, Memory::Stack, Memory::Register])?)
            }
            ("fold_storage", [at, factor]) => Action::FoldStorage { var: var(at)?, factor: expr(factor)? },
            ("reorder_storage", _) => Action::ReorderStorage(vars()?),
            ("align_storage", [at, by]) => Action::AlignStorage { var: var(at)?, alignment: expr(by)? },
            ("bound_storage", [at, extent]) => Action::BoundStorage { var: var(at)?, extent: expr(extent)? },
            ("align_bounds", [at, modulus, remainder @ ..]) => Action::AlignBounds {
                var: var(at)?,
                modulus: expr(modulus)?,
                remainder: remainder.first().map(expr).transpose()?,
            },
            ("bound", [at, extent, min @ ..]) => {
                Action::Bound { var: var(at)?, min: min.first().map(expr).transpose()?, extent: expr(extent)? }
            }
            ("async", []) => Action::Async,
            ("ring_buffer", [copies]) => Action::RingBuffer(expr(copies)?),
            ("memoize", []) => Action::Memoize,
            ("trace", [what]) => Action::Trace(choice(what, &[Trace::Loads, Trace::Stores, Trace::Realizations])?),
            _ => return Err(refusal(format!("there is no directive `{name}` of {} operands", operands.len()))),
        })
    }
}

#[pymethods]
impl PyStage {
    #[new]
    fn new(other: &PyStage) -> Self {
        PyStage(other.0.clone())
    }

    /// Records the directive `name`, and returns this object so that directives chain.
    #[pyo3(signature = (name, *operands))]
    fn _direct<'py>(this: Bound<'py, Self>, name: &str, operands: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, Self>> {
        let action = this.get().action(name, &operands.iter().collect::<Vec<_>>())?;
        this.get().0.record(action);
        Ok(this)
    }

    /// Lets any loop be parallel, vectorized or reordered, without proof that the result stays the same.
    ///
    /// This is unsafe: iterations that run at once must not touch the same element.
    fn allow_race_conditions(this: Bound<'_, Self>) -> Bound<'_, Self> {
        // SAFETY: the promise passes to the Python caller, as the documentation says.
        unsafe { this.get().0.allow_race_conditions() };
        this
    }

    fn _specialize(&self, condition: Term) -> PyStage {
        PyStage(self.0.specialize(condition.0))
    }

    fn _rfactor(&self, preserved: Vec<(Bound<'_, PyAny>, PyRef<'_, PyVar>)>) -> PyResult<Handle> {
        let pairs = preserved.iter().map(|(rvar, var)| Ok((LoopName(self.loop_name(rvar)?), var.0)));
        Ok(Handle(self.0.rfactor(pairs.collect::<PyResult<Vec<_>>>()?)))
    }

    /// The name of its function, and its index there.
    fn _place(&self) -> (&str, usize) {
        (self.0.func().name(), self.0.index())
    }

    fn _level(&self, var: &Bound<'_, PyAny>) -> PyResult<PyLevel> {
        let (func, stage) = (self.0.func().reference(), Some(self.0.index()));
        Ok(PyLevel(Level::At { func, stage, var: self.loop_name(var)? }))
    }
}

/// The part of `LoopLevel` that holds the place.
#[pyclass(frozen, name = "Level", module = "sylvite._native")]
pub struct PyLevel(Level);

#[pymethods]
impl PyLevel {
    /// A level that is filled in later.
    #[new]
    fn new() -> Self {
        PyLevel(Level::Late(Arc::new(Mutex::new(None))))
    }

    #[staticmethod]
    fn root() -> Self {
        PyLevel(Level::Root)
    }

    #[staticmethod]
    fn inlined() -> Self {
        PyLevel(Level::Inline)
    }

    #[staticmethod]
    fn at(func: &PyFunc, var: &Bound<'_, PyAny>, stage: Option<usize>) -> PyResult<Self> {
        Ok(PyLevel(Level::At { func: func.func.reference(), stage, var: func.func.loop_called(loop_name(var)?) }))
    }

    /// Takes the place that `other` has now.
    fn set(&self, other: &PyLevel) -> PyResult<()> {
        self.0.set(other.0.resolved().or_raise()?).or_raise()
    }

    fn stage(&self) -> PyResult<Option<usize>> {
        Ok(if let Level::At { stage, .. } = self.0.resolved().or_raise()? { stage } else { None })
    }

    fn __str__(&self) -> String {
        match self.0.resolved() {
            Ok(Level::At { func, var, .. }) => format!("{}.{var}", func.name),
            Ok(Level::Root) => "root".to_owned(),
            Ok(_) => "inlined".to_owned(),
            Err(_) => "unset".to_owned(),
        }
    }
}
