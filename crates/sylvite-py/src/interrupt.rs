//! Lets Ctrl-C end a call.
//!
//! Python runs signal handlers only between bytecodes, so a handler of ours goes in front of its own and sets the
//! flag that generated code polls. `signal.signal` removes ours, so calls check that it is still there.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use std::ffi::{c_int, c_void};
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::time::Instant;

/// The check takes system calls, so tiny calls in a loop make it only this often.
const RECHECK_MICROSECONDS: u64 = 1000;

static INTERRUPTED: AtomicU32 = AtomicU32::new(0);
/// The thread that gets `KeyboardInterrupt`, or 0 if the program handles the signal in its own way.
static WATCHING: AtomicUsize = AtomicUsize::new(0);
/// The handler that ours displaced.
static NEXT: AtomicUsize = AtomicUsize::new(0);

extern "C" fn on_interrupt(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    static INSIDE: AtomicBool = AtomicBool::new(false);
    INTERRUPTED.store(1, Relaxed);
    if INSIDE.swap(true, Relaxed) {
        // Another library's handler displaced ours and calls it, so the chain is a ring that leaves Python out.
        // SAFETY: this function may be called from a signal handler.
        return unsafe { pyo3::ffi::PyErr_SetInterrupt() };
    }
    type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    // SAFETY: `NEXT` was set to a handler before this one was installed. One that takes only the signal's number
    // ignores the other registers.
    unsafe { std::mem::transmute::<usize, Handler>(NEXT.load(Relaxed))(signal, info, context) };
    INSIDE.store(false, Relaxed);
}

fn this_thread() -> usize {
    // SAFETY: it has no conditions.
    unsafe { libc::pthread_self() as usize }
}

fn is_main_thread() -> bool {
    // SAFETY: these have no conditions.
    unsafe {
        #[cfg(target_os = "macos")]
        return libc::pthread_main_np() != 0;
        #[cfg(not(target_os = "macos"))]
        return libc::syscall(libc::SYS_gettid) == libc::c_long::from(libc::getpid());
    }
}

/// Whether the signal raises `KeyboardInterrupt`. Another handler may want the call to finish.
fn interrupt_raises(py: Python<'_>) -> PyResult<bool> {
    static CURRENT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static USUAL: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let current = CURRENT.import(py, "_signal", "getsignal")?.call1((libc::SIGINT,))?;
    Ok(current.is(USUAL.import(py, "_signal", "default_int_handler")?))
}

fn install() {
    // SAFETY: the actions are plain data, and the handler does only what a signal handler may.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGINT, std::ptr::null(), &mut action);
        let ours = on_interrupt as *const () as usize;
        if ![ours, libc::SIG_DFL, libc::SIG_IGN].contains(&action.sa_sigaction) {
            NEXT.store(action.sa_sigaction, Relaxed);
            (action.sa_sigaction, action.sa_flags) = (ours, action.sa_flags | libc::SA_SIGINFO);
            libc::sigaction(libc::SIGINT, &action, std::ptr::null_mut());
        }
    }
}

/// When one callable should next check the handler.
#[derive(Default)]
pub struct Watch(AtomicU64);

impl Watch {
    /// The flag that Ctrl-C sets, if this thread is the one that it interrupts.
    pub fn flag(&self, py: Python<'_>, tiny: bool) -> PyResult<Option<&'static AtomicU32>> {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        let now = START.elapsed().as_micros() as u64;
        if !tiny || now >= self.0.load(Relaxed) {
            self.0.store(now + RECHECK_MICROSECONDS, Relaxed);
            if is_main_thread() {
                let raises = interrupt_raises(py)?;
                WATCHING.store(if raises { this_thread() } else { 0 }, Relaxed);
                raises.then(install);
            }
        }
        if WATCHING.load(Relaxed) != this_thread() {
            return Ok(None);
        }
        if INTERRUPTED.load(Relaxed) != 0 {
            // Either Python has dealt with that signal, or it does so now.
            INTERRUPTED.store(0, Relaxed);
            py.check_signals()?;
        }
        Ok(Some(&INTERRUPTED))
    }
}
