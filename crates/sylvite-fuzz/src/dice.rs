//! Random choices that take `&self`, so that they can nest in one expression.

use std::cell::RefCell;
use std::ops::RangeInclusive;

pub(crate) struct Dice(RefCell<fastrand::Rng>);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(RefCell::new(fastrand::Rng::with_seed(seed)))
    }

    pub fn word(&self) -> u64 {
        self.0.borrow_mut().u64(..)
    }

    pub fn within(&self, range: RangeInclusive<i32>) -> i32 {
        self.0.borrow_mut().i32(range)
    }

    /// The same on 32-bit and 64-bit machines.
    pub fn below(&self, count: usize) -> usize {
        self.0.borrow_mut().u32(..count as u32) as usize
    }

    pub fn percent(&self, chance: usize) -> bool {
        self.below(100) < chance
    }

    pub fn pick<T: Clone>(&self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// `None` if there are no items.
    pub fn any<T>(&self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        (!items.is_empty()).then(|| items.swap_remove(self.below(items.len())))
    }

    pub fn shuffle<T>(&self, items: &mut [T]) {
        (1..items.len()).for_each(|last| items.swap(last, self.below(last + 1)));
    }
}
