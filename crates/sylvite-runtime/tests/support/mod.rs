//! Rust closures in the place of generated code.

use std::sync::atomic::AtomicU32;
use sylvite_runtime::abi::Context;
use sylvite_runtime::{Error, Host, Result, run};

/// The services of a running call.
#[derive(Clone, Copy)]
pub struct Services(*const Context);

type Body<'a> = &'a (dyn Fn(Services, i64) -> i32 + Sync);

/// Site 0 doubles its word, site 1 panics, and the others fail.
struct TestHost;

impl Host for TestHost {
    unsafe fn call(&self, site: u32, words: *mut u64) -> Result<()> {
        match site {
            // SAFETY: `Services::host_call` passes one word.
            0 => unsafe { *words *= 2 },
            1 => panic!("the host panicked"),
            _ => return Err(Error::new(format!("site {site}"))),
        }
        Ok(())
    }
}

unsafe extern "C" fn task(context: *const Context, closure: *const u64, index: i64) -> i32 {
    // SAFETY: the closure's one word is the address of a live `Body`.
    unsafe { (*(*closure as *const Body))(Services(context), index) }
}

unsafe extern "C" fn entry(context: *const Context, frame: *const u64) -> i32 {
    // SAFETY: the frame is laid out as a closure.
    unsafe { task(context, frame, 0) }
}

pub fn call(code: impl Fn(Services) -> i32 + Sync) -> Result<()> {
    call_with(&AtomicU32::new(0), code)
}

pub fn call_with(cancel: &AtomicU32, code: impl Fn(Services) -> i32 + Sync) -> Result<()> {
    let body: Body = &|services, _| code(services);
    // SAFETY: the frame is what `entry` expects.
    unsafe { run(entry, &[&raw const body as u64], &TestHost, cancel) }
}

impl Services {
    pub fn parallel_for(self, count: i64, body: impl Fn(Services, i64) -> i32 + Sync) -> i32 {
        let body: Body = &body;
        // SAFETY: the call is running, and the closure is what `task` expects.
        unsafe { ((*self.0).parallel_for)(self.0, task, &(&raw const body as u64), count) }
    }

    pub fn allocate(self, bytes: u64) -> usize {
        // SAFETY: the call is running.
        unsafe { ((*self.0).allocate)(self.0, bytes) as usize }
    }

    pub fn free(self, address: usize) {
        // SAFETY: the call is running.
        unsafe { ((*self.0).free)(self.0, address as *mut u8) }
    }

    pub fn host_call(self, site: u32, word: &mut u64) -> i32 {
        // SAFETY: the call is running, and no site takes more than one word.
        unsafe { ((*self.0).host_call)(self.0, site, word) }
    }
}
