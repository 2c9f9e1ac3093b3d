//! Sylvite is a language and compiler for image and array pipelines.
//!
//! An *algorithm* says what each value is, and a *schedule* says when and where it is computed. No schedule changes
//! the answer, or which sizes work.
//!
//! ```
//! use sylvite::{Buffer, ElementType, Func, Input, Pipeline, Var};
//!
//! let (x, y, strip) = (Var::new("x"), Var::new("y"), Var::new("strip"));
//! let image = Input::<u16, 2>::new("image");
//! let edge = image.repeat_edge();
//! let rows = Func::new("rows", (x, y), (edge.at((x - 1, y)) + edge.at((x, y)) + edge.at((x + 1, y))) / 3);
//! let blur = Func::new("blur", (x, y), (rows.at((x, y - 1)) + rows.at((x, y)) + rows.at((x, y + 1))) / 3);
//!
//! blur.split(y, strip, y, 64).parallel(strip).vectorize(x, 32);
//! rows.store_at(&blur, strip).compute_at(&blur, y).vectorize(x, 32);
//! let kernel = Pipeline::new(&blur).compile()?;
//!
//! let photo = Buffer::from_fn(&[640, 480], |at| (3 * at[0]) as u16)?;
//! let mut result = Buffer::zeros(ElementType::U16, &[640, 480])?;
//! kernel.run((&photo,), &mut result)?;
//! assert_eq!(result.get::<u16>(&[100, 7]), Some(300));
//! # Ok::<(), sylvite::Error>(())
//! ```

/// Runs the README's example as a test.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;

mod arguments;
mod cache;
mod facts;
mod host;
mod jit;
mod kernel;
mod loop_nest;
mod memo;
mod pipeline;
mod query;
mod variant;
mod variants;

pub use arguments::{Args, IntoArg, IntoOutput, Outputs};
pub use host::{Hooks, TraceEvent};
pub use kernel::Kernel;
pub use pipeline::Pipeline;
pub use query::{Extent, Queries};
pub use sylvite_ir::{Isa, Os, Target};
pub use sylvite_lang::front::ops::*;
pub use sylvite_lang::front::{
    AnyInput, AnyParam, Argument, Boundary, Dimension, Expr, Exprs, Factor, Func, Input, LoopName, LoopNames, Param,
    RDom, RVar, Reduction, Source, Stage, Var, Vars, argmax, argmin, maximum, minimum, product, sum,
};
pub use sylvite_lang::schedule::{Align, Level, Memory, Partition, Schedule, Tail, Trace};
pub use sylvite_lang::{Arg, CFunction, ExternalCall, ExternalFn, Parameter, Scalar, Signature};
pub use sylvite_lower::Report;
pub use sylvite_runtime::{
    AsView, AsViewMut, Buffer, CBuffer, CDim, CType, Dim, Element, ElementType, Error, Location, Result, View, ViewMut,
    bf16, f16, release_scratch, thread_count,
};
