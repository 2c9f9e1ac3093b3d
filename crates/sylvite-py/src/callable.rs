//! Calls a compiled pipeline with Python's values.

use crate::array::{Array, AxisOrder};
use crate::buffer::PyBuffer;
use crate::claims::Footprint;
use crate::error::{OrRaise, exception, expected, refusal};
use crate::interrupt::Watch;
use crate::lock;
use crate::pipeline::argument_handle;
use crate::scalar::number;
use crate::setting::Setting;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use smallvec::SmallVec;
use std::sync::{Arc, Mutex, OnceLock};
use sylvite::{Arg, Argument, ElementType, Error, Hooks, Kernel, Scalar, Target, TraceEvent};
use sylvite_lang::{Snapshot, text};

/// A call with no more elements than this in all its arrays may well be short.
const TINY_CALL_ELEMENTS: i64 = 1 << 12;

/// A kernel, and what it was made from.
pub struct Compiled {
    kernel: Kernel,
    snapshot: Mutex<Snapshot>,
    text: OnceLock<String>,
}

impl Compiled {
    pub fn new(py: Python<'_>, snapshot: Snapshot, target: Target) -> PyResult<Arc<Compiled>> {
        let kept = Mutex::new(snapshot.clone());
        let kernel = py.detach(|| Kernel::new(snapshot, target)).or_raise()?;
        Ok(Arc::new(Compiled { kernel, snapshot: kept, text: OnceLock::new() }))
    }

    pub fn text(&self) -> &str {
        self.text.get_or_init(|| text::print(&lock(&self.snapshot)))
    }

    pub fn target(&self) -> Target {
        self.kernel.target()
    }
}

/// A compiled pipeline. Call it with its arguments and then its outputs, in order or by name.
///
/// It holds no state, so any number of threads may call it at once. It can be pickled.
#[pyclass(frozen, module = "sylvite")]
pub struct Callable {
    pub compiled: Arc<Compiled>,
    /// The kernel's arguments.
    arguments: Vec<Argument>,
    /// How many of them, from the first, a caller passes. The rest have the values that were set on them.
    passed: usize,
    /// How many of the kernel's outputs, from the first, exist only to check requirements.
    requirements: usize,
    axes: Option<String>,
    order: AxisOrder,
    watch: Watch,
}

/// What is passed for one argument: a scalar, or else the next input array.
type Scalars = SmallVec<[Option<Scalar>; 8]>;
type Arrays = SmallVec<[Array; 4]>;

impl Callable {
    pub fn new(
        compiled: Arc<Compiled>,
        arguments: Vec<Argument>,
        passed: usize,
        requirements: usize,
        axes: Option<String>,
    ) -> PyResult<Callable> {
        let order = AxisOrder::named(axes.as_deref())?;
        Ok(Callable { compiled, arguments, passed, requirements, axes, order, watch: Watch::default() })
    }

    /// The names of what a caller passes.
    fn names(&self) -> Vec<&str> {
        let outputs = self.compiled.kernel.signature().outputs[self.requirements..].iter();
        self.arguments[..self.passed].iter().map(Argument::name).chain(outputs.map(|decl| &*decl.name)).collect()
    }

    fn misuse(&self, complaint: String) -> PyErr {
        exception(Error::new(complaint).help(format!("call it with ({})", self.names().join(", "))))
    }

    /// The values of a call that has keywords, in order.
    fn in_order<'py>(&self, args: &Bound<'py, PyTuple>, named: &Bound<'py, PyDict>) -> PyResult<Bound<'py, PyTuple>> {
        let (names, mut values) = (self.names(), args.iter().collect::<Vec<_>>());
        let rest = names.get(args.len()..).unwrap_or_default();
        for key in named.keys() {
            match key.extract::<&str>()? {
                key if rest.contains(&key) => {}
                key if names.contains(&key) => return Err(self.misuse(format!("`{key}` is given twice"))),
                key => return Err(self.misuse(format!("the pipeline has no argument `{key}`"))),
            }
        }
        for name in rest {
            values.push(named.get_item(name)?.ok_or_else(|| self.misuse(format!("`{name}` is not given")))?);
        }
        PyTuple::new(args.py(), values)
    }

    fn array(&self, object: &Bound<'_, PyAny>) -> PyResult<Array> {
        match object.cast::<PyBuffer>() {
            Ok(buffer) => Ok(buffer.get().array()),
            Err(_) => Ok(Array::borrow(object)?.ordered(&self.order)),
        }
    }

    fn call(&self, values: &Bound<'_, PyTuple>) -> PyResult<()> {
        let wanted = self.passed + self.compiled.kernel.signature().outputs.len() - self.requirements;
        if values.len() != wanted {
            return Err(self.misuse(format!("the pipeline takes {wanted} arguments, but {} were given", values.len())));
        }
        let (mut scalars, mut arrays, mut given) = (Scalars::new(), Arrays::new(), values.iter_borrowed());
        for (position, argument) in self.arguments.iter().enumerate() {
            let value = if position < self.passed { given.next() } else { None };
            scalars.push(match (argument, value) {
                (Argument::Param(param), None) => Some(Setting::of(argument).scalar_for(param)?),
                (Argument::Param(param), Some(value)) => {
                    Some(number(&value)?.ok_or_else(|| expected(&format!("a number for `{}`", param.name()), &value))?)
                }
                (Argument::Input(input), value) => {
                    let unset =
                        || refusal(format!("no array was given for `{0}`; call `{0}.set(array)`", input.name()));
                    arrays.push(
                        value.map_or_else(
                            || Setting::of(argument).array().ok_or_else(unset),
                            |value| self.array(&value),
                        )?,
                    );
                    None
                }
            });
        }
        let inputs = arrays.len();
        for _ in 0..self.requirements {
            arrays.push(sylvite::Buffer::zeros(ElementType::Bool, &[]).or_raise()?.into());
        }
        for output in given {
            arrays.push(self.array(&output)?);
        }
        self.run(values.py(), &scalars, Footprint { read: &arrays[..inputs], written: &arrays[inputs..] })
    }

    fn run(&self, py: Python<'_>, scalars: &Scalars, arrays: Footprint) -> PyResult<()> {
        let kernel = &self.compiled.kernel;
        let mut inputs = arrays.read.iter();
        let mut input = || inputs.next().map_or(Arg::Default, |array| Arg::Buffer(array.view()));
        let args: SmallVec<[Arg; 6]> =
            scalars.iter().map(|scalar| scalar.map_or_else(&mut input, Arg::Scalar)).collect();
        let mut outputs = SmallVec::<[_; 2]>::new();
        for (array, decl) in arrays.written.iter().zip(&kernel.signature().outputs) {
            outputs.push(
                array.view_mut().map_err(|error| error.context(format!("the output `{}`", decl.name))).or_raise()?,
            );
        }

        // An exception in Python's stream, which Ctrl-C may be, is raised once the call has ended.
        let failure = OnceLock::new();
        let print = |line: &str| {
            if failure.get().is_none() {
                let write = |py: Python<'_>| py.import("builtins")?.call_method1("print", (line,)).map(drop);
                Python::attach(write).unwrap_or_else(|error| drop(failure.set(error)));
            }
        };
        let size = |array: &Array| array.dims().iter().fold(1, |size: i64, dim| size.saturating_mul(dim.extent.into()));
        let tiny = arrays.read.iter().chain(arrays.written).all(|array| size(array) <= TINY_CALL_ELEMENTS);
        let cancel = self.watch.flag(py, tiny)?.unwrap_or(Hooks::default().cancel);
        let hooks = Hooks { print: &print, trace: &|event: &TraceEvent| print(&event.to_string()), cancel };
        let outcome = arrays.claim(|| py.detach(|| kernel.call(&args, &mut outputs, &hooks)));
        match (failure.into_inner(), outcome) {
            (Some(error), _) => Err(error),
            (None, Err(error)) if error.is_cancelled() => py.check_signals().and(Err(PyKeyboardInterrupt::new_err(()))),
            (None, outcome) => outcome.or_raise(),
        }
    }
}

#[pymethods]
impl Callable {
    #[pyo3(signature = (*args, **named))]
    fn __call__(&self, args: &Bound<'_, PyTuple>, named: Option<&Bound<'_, PyDict>>) -> PyResult<()> {
        match named.filter(|named| !named.is_empty()) {
            Some(named) => self.call(&self.in_order(args, named)?),
            None => self.call(args),
        }
    }

    fn __reduce__(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let handles = self.arguments.iter().map(|argument| argument_handle(py, argument));
        let state = (self.compiled.text(), handles.collect::<PyResult<Vec<_>>>()?, self.passed, self.requirements);
        // Code for the host suits whichever machine unpickles it.
        let target = Some(self.compiled.target()).filter(|&target| target != Target::host());
        let options = (target.map_or("host".to_owned(), |target| target.to_string()), &self.axes);
        py.import("sylvite._serialization")?.call_method1("reduce_callable", (state, options))?.into_py_any(py)
    }

    fn __repr__(&self) -> String {
        format!("<sylvite.Callable ({})>", self.names().join(", "))
    }
}
