//! One call of compiled code, and the services behind its [`Context`].

use crate::abi::{self, Context, Entry, Task};
use crate::loop_slot::Loop;
use crate::memory::out_of_memory;
use crate::{Error, Result, scratch, threads};
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

/// What compiled code calls on to fail, print, trace or run a foreign stage.
pub trait Host: Sync {
    /// Serves one [`Context::host_call`], on whichever thread made it. An error stops the code.
    ///
    /// # Safety
    /// `words` must point to what the compiled pipeline says that `site` takes.
    unsafe fn call(&self, site: u32, words: *mut u64) -> Result<()>;
}

/// Runs compiled code, which stops early once `cancel` is not 0.
///
/// The error is the first that the host returned or an allocation met, or else [`Error::cancelled`].
///
/// # Panics
/// If the host panicked, once the code has returned.
///
/// # Safety
/// `entry` must keep to [`abi`], `frame` must hold what it expects, and `host` must be the one for its sites.
pub unsafe fn run(entry: Entry, frame: &[u64], host: &dyn Host, cancel: &AtomicU32) -> Result<()> {
    let call = Call {
        context: Context { parallel_for, allocate, free, host_call, cancel },
        host,
        used_scratch: AtomicBool::new(false),
        failure: Mutex::new(None),
    };
    let context = (&raw const call).cast::<Context>();
    // SAFETY: the caller vouches for the code and its frame, and the context outlives the call.
    let status = unsafe { entry(context, frame.as_ptr()) };
    if call.used_scratch.load(Relaxed) {
        if status != 0 {
            scratch::reclaim(context.addr());
        }
        scratch::trim();
    }
    match (call.failure.into_inner().unwrap_or_else(PoisonError::into_inner), status) {
        (Some(Failure::Panic(payload)), _) => resume_unwind(payload),
        (Some(Failure::Error(error)), _) => Err(error),
        (None, 0) => Ok(()),
        (None, abi::CANCELLED) => Err(Error::cancelled()),
        (None, status) => Err(Error::new(format!("compiled code stopped with status {status} and gave no reason"))),
    }
}

/// The context comes first, so a service finds the rest from the pointer that generated code hands it.
#[repr(C)]
struct Call<'a> {
    context: Context,
    host: &'a dyn Host,
    used_scratch: AtomicBool,
    failure: Mutex<Option<Failure>>,
}

enum Failure {
    Error(Error),
    Panic(Box<dyn Any + Send>),
}

impl Call<'_> {
    /// Keeps the first failure, except that a panic is never hidden behind an error.
    #[cold]
    fn fail(&self, failure: Failure) -> i32 {
        let mut first = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
        if matches!((&*first, &failure), (None, _) | (Some(Failure::Error(_)), Failure::Panic(_))) {
            *first = Some(failure);
        }
        abi::FAILED
    }
}

unsafe extern "C" fn parallel_for(context: *const Context, task: Task, closure: *const u64, count: i64) -> i32 {
    // SAFETY: generated code passes the context that `run` gave it, and a task that goes with the closure.
    let (call, work) = unsafe { (&*context.cast::<Call>(), Loop::new(context, task, closure)) };
    match threads::parallel_for(&work, count) {
        Ok(()) => work.status(),
        Err(error) => call.fail(Failure::Error(error)),
    }
}

unsafe extern "C" fn allocate(context: *const Context, bytes: u64) -> *mut u8 {
    // SAFETY: generated code passes the context that `run` gave it.
    let call = unsafe { &*context.cast::<Call>() };
    // Every thread reads this cache line, so write it only once.
    if !call.used_scratch.load(Relaxed) {
        call.used_scratch.store(true, Relaxed);
    }
    scratch::allocate(context.addr(), bytes).unwrap_or_else(|| {
        let help = "compute the stage in tiles or strips of its consumer, or clamp the coordinates that it is read at";
        call.fail(Failure::Error(out_of_memory("an intermediate result", bytes).help(help)));
        std::ptr::null_mut()
    })
}

extern "C" fn free(_: *const Context, memory: *mut u8) {
    scratch::free(memory);
}

unsafe extern "C" fn host_call(context: *const Context, site: u32, words: *mut u64) -> i32 {
    // SAFETY: generated code passes the context that `run` gave it.
    let call = unsafe { &*context.cast::<Call>() };
    // SAFETY: generated code passes the words that the site takes.
    match catch_unwind(AssertUnwindSafe(|| unsafe { call.host.call(site, words) })) {
        Ok(Ok(())) => 0,
        Ok(Err(error)) => call.fail(Failure::Error(error)),
        Err(payload) => call.fail(Failure::Panic(payload)),
    }
}
