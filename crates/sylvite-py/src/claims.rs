//! Keeps calls on different threads from racing. In Rust the borrow checker does this.

use crate::array::Array;
use crate::lock;
use std::sync::Mutex;
use sylvite::{Error, Result};
use sylvite_runtime::{PerProcess, overlaps};

/// The arrays of one call.
pub struct Footprint<'a> {
    pub read: &'a [Array],
    pub written: &'a [Array],
}

/// The address of the footprint of each call in progress.
static RUNNING: PerProcess<Mutex<Vec<usize>>> = PerProcess::new(Mutex::default);

impl Footprint<'_> {
    fn writes_into(&self, other: &Footprint) -> bool {
        let theirs = || other.read.iter().chain(other.written);
        self.written.iter().any(|own| theirs().any(|array| overlaps(&own.view(), &array.view())))
    }

    /// Runs `call`, unless a call in progress writes what it uses, or uses what it writes.
    pub fn claim<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        struct Release(usize);
        impl Drop for Release {
            fn drop(&mut self) {
                lock(RUNNING.get()).retain(|&address| address != self.0);
            }
        }
        let (mut running, own) = (lock(RUNNING.get()), std::ptr::from_ref(self).expose_provenance());
        // SAFETY: a footprint is listed only while its `claim` runs, and the lock keeps that from ending.
        let mut others = running.iter().map(|&address| unsafe { &*std::ptr::with_exposed_provenance(address) });
        if others.any(|other: &Footprint| self.writes_into(other) || other.writes_into(self)) {
            return Err(Error::new("an array is being written by one call while another call uses it")
                .help("give each thread its own outputs, or wait for the other call"));
        }
        running.push(own);
        drop(running);
        let _release = Release(own);
        call()
    }
}
