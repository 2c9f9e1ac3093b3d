//! Global state that starts afresh in a forked child.

use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU32};

/// How many forks lie between the first process and this one.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// A static that is made on first use in each process.
///
/// A forked child has none of its parent's other threads, so it can use neither their pool nor a lock that one of
/// them held. It abandons the parent's value and makes its own. No value is ever dropped.
pub struct PerProcess<T> {
    current: AtomicPtr<Generation<T>>,
    make: fn() -> T,
    shares: PhantomData<OnceLock<T>>,
}

struct Generation<T> {
    forks: u32,
    value: OnceLock<T>,
}

impl<T> PerProcess<T> {
    /// A static whose value comes from `make`.
    pub const fn new(make: fn() -> T) -> Self {
        Self { current: AtomicPtr::new(std::ptr::null_mut()), make, shares: PhantomData }
    }

    /// This process's value.
    pub fn get(&'static self) -> &'static T {
        let forks = FORKS.load(Relaxed);
        loop {
            let current = self.current.load(Acquire);
            // SAFETY: the pointer is null or a leaked box.
            if let Some(generation) = unsafe { current.as_ref() }.filter(|generation| generation.forks == forks) {
                return generation.value.get_or_init(self.make);
            }
            if current.is_null() {
                count_forks();
            }
            // Losing this race leaks only an empty cell.
            let fresh = Box::into_raw(Box::new(Generation { forks, value: OnceLock::new() }));
            let _ = self.current.compare_exchange(current, fresh, AcqRel, Acquire);
        }
    }
}

/// Makes `FORKS` change in every child. Doing so more than once is harmless.
fn count_forks() {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            FORKS.fetch_add(1, Relaxed);
        }
        // SAFETY: the handler only touches an atomic, which is allowed after a fork.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}
