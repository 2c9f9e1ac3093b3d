//! Compiles pipelines, and answers questions about them.

use crate::callable::{Callable, Compiled, bound_array, set_value};
use crate::error::{OrRaise, expected};
use crate::func::{Handle, PyFunc};
use crate::input::{PyInput, binding, source};
use crate::lock;
use crate::param::PyParam;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use sylvite::{Arg, Argument, Extent, Pipeline, Source, Target};
use sylvite_lang::front::{Draft, revision};
use sylvite_lang::text;

/// The target of a name, or else the one that the environment asks for.
fn target(name: Option<&str>) -> PyResult<Target> {
    name.map_or_else(Target::from_environment, str::parse).or_raise()
}

/// The full name of a target, and the size of its vectors in bytes.
#[pyfunction]
pub fn describe_target(name: Option<&str>) -> PyResult<(String, usize)> {
    target(name).map(|target| (target.to_string(), target.vector_bytes()))
}

fn argument(object: &Bound<'_, PyAny>) -> PyResult<Argument> {
    match (object.cast::<PyParam>(), source(object)) {
        (Ok(param), _) => Ok((&param.get().0).into()),
        (_, Ok(Source::Input(input))) => Ok((&input).into()),
        _ => Err(expected("a Param, an ImageParam or a Buffer", object)),
    }
}

pub fn argument_handle(py: Python<'_>, argument: &Argument) -> PyResult<Py<PyAny>> {
    match argument {
        Argument::Input(input) => PyInput(input.clone()).into_py_any(py),
        Argument::Param(param) => Py::new(py, PyParam::init(param.clone())).map(Py::into_any),
    }
}

/// The part of `Pipeline` that holds the functions.
#[pyclass(frozen, name = "Pipeline", module = "sylvite._native")]
pub struct PyPipeline {
    draft: Draft,
    /// How many of the outputs, from the first, exist only to check requirements.
    requirements: usize,
    /// What `realize` last called, and the revision of the definitions that it is known to match.
    cached: Mutex<Option<(u64, Py<Callable>)>>,
}

impl PyPipeline {
    fn pipeline(&self, name: Option<&str>) -> PyResult<Pipeline> {
        Ok(Pipeline::from(self.draft.clone()).with_target(target(name)?))
    }
}

#[pymethods]
impl PyPipeline {
    /// `like` lends its choices, which matter if it was parsed.
    #[new]
    fn new(outputs: Vec<PyRef<'_, PyFunc>>, requirements: usize, like: Option<&PyPipeline>) -> Self {
        let outputs: Vec<_> = outputs.iter().map(|output| output.func.clone()).collect();
        let (requirements, choices) = (requirements.min(outputs.len()), like.map(|like| like.draft.clone()));
        let draft = Draft { outputs, arguments: None, ..choices.unwrap_or_default() };
        PyPipeline { draft, requirements, cached: Mutex::default() }
    }

    #[staticmethod]
    fn parse(source: &str, file: &str, requirements: usize) -> PyResult<Self> {
        // SAFETY: text can spell only the two unsafe operations that Python has under the same names.
        let draft = unsafe { text::parse_trusted(source, file) }.or_raise()?;
        Ok(PyPipeline { requirements: requirements.min(draft.outputs.len()), draft, cached: Mutex::default() })
    }

    fn text(&self) -> PyResult<String> {
        self.draft.snapshot().map(|snapshot| text::print(&snapshot)).or_raise()
    }

    fn loop_nest(&self) -> PyResult<String> {
        self.pipeline(None)?.loop_nest().or_raise()
    }

    fn outputs(&self) -> Vec<Handle> {
        self.draft.outputs.iter().cloned().map(Handle).collect()
    }

    fn funcs(&self) -> Vec<Handle> {
        self.draft.funcs().into_iter().map(Handle).collect()
    }

    fn arguments(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        self.draft.used_arguments().or_raise()?.iter().map(|argument| argument_handle(py, argument)).collect()
    }

    /// Something to call with `listed` and the outputs. It passes the buffers that expressions read by itself.
    fn compile(
        &self,
        py: Python<'_>,
        listed: Vec<Bound<'_, PyAny>>,
        name: Option<&str>,
        axes: Option<String>,
    ) -> PyResult<Callable> {
        let mut arguments = listed.iter().map(argument).collect::<PyResult<Vec<_>>>()?;
        for used in self.draft.used_arguments().or_raise()? {
            let embedded = matches!(&used, Argument::Input(input) if binding(input).embedded.load(Relaxed));
            if embedded && !arguments.iter().any(|argument| argument.is(&used)) {
                arguments.push(used);
            }
        }
        let snapshot = Draft { arguments: Some(arguments.clone()), ..self.draft.clone() }.snapshot().or_raise()?;
        Callable::new(Compiled::new(py, snapshot, target(name)?)?, arguments, listed.len(), self.requirements, axes)
    }

    /// Something to call with the outputs alone. It is compiled again only if the pipeline has changed.
    fn current(&self, py: Python<'_>, name: Option<&str>) -> PyResult<Py<Callable>> {
        let (target, now) = (target(name)?, revision());
        let cached = lock(&self.cached).as_ref().map(|(revision, callable)| (*revision, callable.clone_ref(py)));
        let cached = cached.filter(|(_, callable)| callable.get().compiled.target() == target);
        if let Some((_, callable)) = cached.as_ref().filter(|(revision, _)| *revision == now) {
            return Ok(callable.clone_ref(py));
        }
        let (snapshot, arguments) = (self.draft.snapshot().or_raise()?, self.draft.used_arguments().or_raise()?);
        let compiled = match cached.map(|(_, callable)| callable.get().compiled.clone()) {
            Some(compiled) if compiled.text() == text::print(&snapshot) => compiled,
            _ => Compiled::new(py, snapshot, target)?,
        };
        let callable = Py::new(py, Callable::new(compiled, arguments, 0, self.requirements, None)?)?;
        // Dropping the old one can run Python code, so that happens outside the lock.
        let _previous = lock(&self.cached).replace((now, callable.clone_ref(py)));
        Ok(callable)
    }

    fn forget(&self) {
        let _previous = lock(&self.cached).take();
    }

    /// The box of each input that is read when each output buffer covers its box, as first coordinates and extents.
    fn needs(&self, outputs: Vec<Vec<(i32, i32)>>, name: Option<&str>) -> PyResult<Vec<Vec<(i32, i32)>>> {
        let arguments = self.draft.used_arguments().or_raise()?;
        let array = |argument: &Argument| if let Argument::Input(input) = argument { bound_array(input) } else { None };
        let arrays: Vec<_> = arguments.iter().map(array).collect();
        let args = arguments.iter().zip(&arrays).map(|(argument, array)| match argument {
            Argument::Param(param) => set_value(param).map(Arg::Scalar),
            Argument::Input(_) => Ok(array.as_ref().map_or(Arg::Default, |array| Arg::Buffer(array.view()))),
        });
        let region = |axes: &Vec<(i32, i32)>| axes.iter().map(|&(min, extent)| Extent { min, extent }).collect();
        let regions: Vec<Vec<Extent>> = outputs.iter().map(region).collect();
        let regions: Vec<&[Extent]> = regions.iter().map(Vec::as_slice).collect();
        let queries = self.pipeline(name)?.queries().or_raise()?;
        let needed = queries.inputs_needed(args.collect::<PyResult<Vec<_>>>()?, &regions).or_raise()?;
        Ok(needed.iter().map(|axes| axes.iter().map(|axis| (axis.min, axis.extent)).collect()).collect())
    }
}
