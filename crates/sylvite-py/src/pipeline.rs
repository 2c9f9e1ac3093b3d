//! Compiles pipelines, and answers questions about them.

use crate::callable::{Callable, Compiled};
use crate::error::{OrRaise, expected};
use crate::func::{Handle, PyFunc};
use crate::input::{PyInput, source};
use crate::lock;
use crate::param::PyParam;
use crate::setting::{Setting, follow, leader};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use std::sync::Mutex;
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

/// Whether both are, or stand for, one parameter or input.
#[pyfunction]
pub fn same_argument(first: &Bound<'_, PyAny>, second: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(leader(&argument(first)?).is(leader(&argument(second)?)))
}

/// Makes `follower` have whatever is set on `other`, and lets `other` be listed in its place.
#[pyfunction]
pub fn stand_for(follower: &Bound<'_, PyAny>, other: &Bound<'_, PyAny>) -> PyResult<()> {
    follow(&argument(follower)?, &argument(other)?);
    Ok(())
}

/// Makes what is set on a parameter or input a part of each pipeline that uses it, which no caller passes.
#[pyfunction]
pub fn embed(handle: &Bound<'_, PyAny>) -> PyResult<()> {
    argument(handle).map(|argument| Setting::of(&argument).embed())
}

#[pyfunction]
pub fn is_embedded(handle: &Bound<'_, PyAny>) -> PyResult<bool> {
    argument(handle).map(|argument| Setting::of(&argument).is_embedded())
}

pub fn argument_handle(py: Python<'_>, argument: &Argument) -> PyResult<Py<PyAny>> {
    match argument {
        Argument::Input(input) => PyInput(input.clone()).into_py_any(py),
        Argument::Param(param) => Py::new(py, PyParam::init(param.clone())).map(Py::into_any),
    }
}

/// The revision of all definitions, and whether floats are strict.
type Stamp = (u64, bool);

/// The part of `Pipeline` that holds the functions.
#[pyclass(frozen, name = "Pipeline", module = "sylvite._native")]
pub struct PyPipeline {
    draft: Draft,
    /// How many of the outputs, from the first, exist only to check requirements.
    requirements: usize,
    /// What `realize` last called, and what it is known to match.
    cached: Mutex<Option<(Stamp, Py<Callable>)>>,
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
        strict_float: bool,
        axes: Option<String>,
    ) -> PyResult<Callable> {
        let mut arguments = listed.iter().map(argument).collect::<PyResult<Vec<_>>>()?;
        for used in self.draft.used_arguments().or_raise()? {
            let unlisted = !arguments.iter().any(|argument| argument.is(&used));
            match arguments.iter_mut().find(|argument| unlisted && argument.is(leader(&used))) {
                Some(stood_for) => *stood_for = used,
                None if unlisted && Setting::of(&used).is_embedded() => arguments.push(used),
                None => {}
            }
        }
        let snapshot =
            Draft { arguments: Some(arguments.clone()), strict_float, ..self.draft.clone() }.snapshot().or_raise()?;
        Callable::new(Compiled::new(py, snapshot, target(name)?)?, arguments, listed.len(), self.requirements, axes)
    }

    /// Something to call with the outputs alone. It is compiled again only if the pipeline has changed.
    fn current(&self, py: Python<'_>, name: Option<&str>, strict_float: bool) -> PyResult<Py<Callable>> {
        let (target, now) = (target(name)?, (revision(), strict_float));
        let cached = lock(&self.cached).as_ref().map(|(stamp, callable)| (*stamp, callable.clone_ref(py)));
        let cached = cached.filter(|(_, callable)| callable.get().compiled.target() == target);
        if let Some((_, callable)) = cached.as_ref().filter(|(stamp, _)| *stamp == now) {
            return Ok(callable.clone_ref(py));
        }
        let draft = Draft { strict_float, ..self.draft.clone() };
        let (snapshot, arguments) = (draft.snapshot().or_raise()?, draft.used_arguments().or_raise()?);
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
        let arrays: Vec<_> = arguments.iter().map(|argument| Setting::of(argument).array()).collect();
        let args = arguments.iter().zip(&arrays).map(|(argument, array)| match argument {
            Argument::Param(param) => Setting::of(argument).scalar_for(param).map_or(Arg::Default, Arg::Scalar),
            Argument::Input(_) => array.as_ref().map_or(Arg::Default, |array| Arg::Buffer(array.view())),
        });
        let region = |axes: &Vec<(i32, i32)>| axes.iter().map(|&(min, extent)| Extent { min, extent }).collect();
        let regions: Vec<Vec<Extent>> = outputs.iter().map(region).collect();
        let regions: Vec<&[Extent]> = regions.iter().map(Vec::as_slice).collect();
        let queries = self.pipeline(name)?.queries().or_raise()?;
        let needed = queries.inputs_needed(args.collect::<Vec<_>>(), &regions).or_raise()?;
        Ok(needed.iter().map(|axes| axes.iter().map(|axis| (axis.min, axis.extent)).collect()).collect())
    }
}
