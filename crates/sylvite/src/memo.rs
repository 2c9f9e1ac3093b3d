//! The values that memoized functions keep between calls.

use crate::{Buffer, Result, View, ViewMut};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The most bytes that one variant keeps. The oldest entries go first.
const MEMO_LIMIT: usize = 256 << 20;

/// What an entry counts for beyond its values.
const ENTRY_OVERHEAD: usize = 512;

/// A function, and its region and parameters.
type Key = (usize, Vec<u64>);

#[derive(Default)]
pub(crate) struct Memo(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    values: FxHashMap<Key, Arc<[Buffer]>>,
    /// Oldest first, with their sizes.
    order: VecDeque<(Key, usize)>,
    bytes: usize,
}

impl Memo {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Fills `views` if the cache has them, and says whether it did.
    pub fn recall(&self, cache: usize, key: Vec<u64>, views: &mut [ViewMut]) -> Result<bool> {
        let Some(values) = self.entries().values.get(&(cache, key)).cloned() else { return Ok(false) };
        views.iter_mut().zip(values.iter()).try_for_each(|(view, value)| view.copy_from(&value.view())).map(|()| true)
    }

    pub fn remember(&self, cache: usize, key: Vec<u64>, views: &[View]) -> Result<()> {
        let size_of =
            |view: &View| view.dims().iter().fold(view.element().bytes(), |size, dim| size * dim.extent as usize);
        let size = ENTRY_OVERHEAD + views.iter().map(size_of).sum::<usize>();
        if size > MEMO_LIMIT {
            return Ok(());
        }
        let copy = |view: &View| view.to_buffer(&(0..view.dims().len()).collect::<Vec<_>>());
        let (values, key) = (views.iter().map(copy).collect::<Result<_>>()?, (cache, key));
        let mut entries = self.entries();
        if entries.values.insert(key.clone(), values).is_none() {
            entries.order.push_back((key, size));
            entries.bytes += size;
        }
        while entries.bytes > MEMO_LIMIT
            && let Some((oldest, size)) = entries.order.pop_front()
        {
            entries.values.remove(&oldest);
            entries.bytes -= size;
        }
        Ok(())
    }
}
