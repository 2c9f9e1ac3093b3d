//! Answers generated code's requests: failing, printing, tracing, external stages and the memo cache.

use crate::memo::Memo;
use crate::{Buffer, Dim, ElementType, ExternalCall, ExternalFn, Result, Scalar, Trace, View, ViewMut};
use std::fmt;
use std::sync::atomic::AtomicU32;
use sylvite_lang::{failed_requirement, fill_message};
use sylvite_lower::{HostSite, ViewSpec};
use sylvite_runtime::Host;

/// Where a call's side effects go. The functions may be called from several threads at once.
#[derive(Clone, Copy)]
pub struct Hooks<'a> {
    /// Gets each line that the pipeline prints. By default it goes to standard error.
    pub print: &'a (dyn Fn(&str) + Sync),
    /// Gets each traced event. By default it goes to standard error.
    pub trace: &'a (dyn Fn(&TraceEvent<'_>) + Sync),
    /// Setting this to anything but 0 makes the call stop soon, with an error.
    pub cancel: &'a AtomicU32,
}

impl Default for Hooks<'_> {
    fn default() -> Self {
        static NEVER: AtomicU32 = AtomicU32::new(0);
        Hooks { print: &|line| eprintln!("{line}"), trace: &|event| eprintln!("{event}"), cancel: &NEVER }
    }
}

/// A load, store or realization of a traced function.
#[derive(Clone, Copy, Debug)]
pub struct TraceEvent<'a> {
    /// Which of the three it is.
    pub kind: Trace,
    /// The function's name.
    pub func: &'a str,
    /// Which of its values.
    pub index: usize,
    /// The point; for a realization, the first coordinate and the extent of its storage along each axis in turn.
    pub coordinates: &'a [i64],
    /// What was loaded or stored.
    pub value: Option<Scalar>,
}

impl fmt::Display for TraceEvent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list =
            |size| self.coordinates.chunks(size).map(|chunk| format!("{chunk:?}")).collect::<Vec<_>>().join(", ");
        match self.value {
            None => write!(f, "Begin realization {}.{}({})", self.func, self.index, list(2)),
            Some(value) => {
                let verb = if self.kind == Trace::Loads { "Load" } else { "Store" };
                write!(f, "{verb} {}.{}({}) = {value}", self.func, self.index, list(1).replace(['[', ']'], ""))
            }
        }
    }
}

pub(crate) struct Services<'a> {
    pub sites: &'a [HostSite],
    pub memo: &'a Memo,
    pub hooks: &'a Hooks<'a>,
}

/// The words of one request, read in order.
struct Request(*const u64);

impl Request {
    fn take(&mut self, count: usize) -> &[u64] {
        // SAFETY: generated code passes as many words as its site describes, and each is read once.
        let words = unsafe { std::slice::from_raw_parts(self.0, count) };
        self.0 = words.as_ptr_range().end;
        words
    }

    fn scalars(&mut self, types: &[ElementType]) -> Vec<Scalar> {
        types.iter().zip(self.take(types.len())).map(|(&ty, &word)| Scalar::from_word(ty, word)).collect()
    }

    /// The address and axes of a box, and the words that say which box it is.
    fn place(&mut self, spec: ViewSpec, shape: &mut Vec<u64>) -> (*mut u8, Vec<Dim>) {
        let (spans, addresses) = self.take(spec.words()).split_at(2 * spec.rank);
        shape.extend(spans);
        let dim = |(span, next): (&[u64], &u64)| {
            let stride = next.wrapping_sub(addresses[0]).cast_signed() / spec.element.bytes() as i64;
            Dim { min: span[0] as i32, extent: span[1] as i32, stride }
        };
        (
            std::ptr::with_exposed_provenance_mut(addresses[0] as usize),
            spans.chunks(2).zip(&addresses[1..]).map(dim).collect(),
        )
    }

    fn views<'a>(&mut self, specs: &[ViewSpec], shape: &mut Vec<u64>) -> Result<Vec<View<'a>>> {
        let view = |&spec: &ViewSpec| {
            let (data, dims) = self.place(spec, shape);
            // SAFETY: lowering passes only boxes that are computed, and that nothing writes during the request.
            unsafe { View::from_raw(data, spec.element, &dims) }
        };
        specs.iter().map(view).collect()
    }

    fn outputs<'a>(&mut self, specs: &[ViewSpec], shape: &mut Vec<u64>) -> Result<Vec<ViewMut<'a>>> {
        let view = |&spec: &ViewSpec| {
            let (data, dims) = self.place(spec, shape);
            // SAFETY: lowering passes only boxes that are allocated, and that are this request's alone to write.
            unsafe { ViewMut::from_raw(data, spec.element, &dims) }
        };
        specs.iter().map(view).collect()
    }
}

impl Host for Services<'_> {
    unsafe fn call(&self, site: u32, words: *mut u64) -> Result<()> {
        let (mut request, mut key) = (Request(words), Vec::new());
        match &self.sites[site as usize] {
            HostSite::Fail(template, types) => return Err(template.fill(request.scalars(types))),
            HostSite::Require(table) => {
                let (func, message, types) = &table[request.take(1)[0] as usize - 1];
                return Err(failed_requirement(func, message, request.scalars(types)));
            }
            HostSite::Print(message, types) => (self.hooks.print)(&fill_message(message, request.scalars(types))),
            HostSite::Trace { func, value: index, event: kind, rank, element } => {
                let whole = *kind == Trace::Realizations;
                let coordinates: Vec<_> =
                    request.take(if whole { 2 * rank } else { *rank }).iter().map(|word| word.cast_signed()).collect();
                let value = (!whole).then(|| request.scalars(&[*element])[0]);
                (self.hooks.trace)(&TraceEvent { kind: *kind, func, index: *index, coordinates: &coordinates, value });
            }
            HostSite::External { code, inputs, outputs, scalars } => {
                let (inputs, outputs) = (request.views(inputs, &mut key)?, request.outputs(outputs, &mut key)?);
                return run_external(code, &inputs, &request.scalars(scalars), outputs);
            }
            HostSite::Recall { cache, views, key: length } => {
                let mut views = request.outputs(views, &mut key)?;
                key.extend(request.take(*length));
                let found = self.memo.recall(*cache, key, &mut views)?;
                // SAFETY: the last word is the address of an i32 that belongs to this request.
                unsafe {
                    std::ptr::with_exposed_provenance_mut::<i32>(request.take(1)[0] as usize).write(found.into())
                };
            }
            HostSite::Remember { cache, views, key: length } => {
                let views = request.views(views, &mut key)?;
                key.extend(request.take(*length));
                self.memo.remember(*cache, key, &views)?;
            }
        }
        Ok(())
    }
}

/// Safe code may read its outputs, so they start as zeros and not as whatever scratch memory held.
fn run_external<'a>(
    code: &ExternalFn,
    inputs: &'a [View<'a>],
    scalars: &'a [Scalar],
    mut outputs: Vec<ViewMut<'a>>,
) -> Result<()> {
    for output in &mut outputs {
        let zero = Buffer::zeros(output.element(), &[])?;
        let everywhere: Vec<_> = output.dims().iter().map(|&dim| Dim { stride: 0, ..dim }).collect();
        // SAFETY: with strides of 0, every coordinate is the one element of `zero`.
        output.copy_from(&unsafe { View::from_raw(zero.view().data(), zero.element(), &everywhere) }?)?;
    }
    let mut outputs: Vec<_> = outputs.iter_mut().map(ViewMut::reborrow).collect();
    code.call(ExternalCall { inputs, scalars, outputs: &mut outputs })
}
