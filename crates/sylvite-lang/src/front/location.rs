//! Finds the line of the user's source that is being carried out.

use std::cell::RefCell;
use std::sync::OnceLock;
use sylvite_runtime::Location;

thread_local! {
    static CURRENT: RefCell<Option<Location>> = const { RefCell::new(None) };
}

static LOCATOR: OnceLock<fn() -> Option<Location>> = OnceLock::new();

/// Runs `build`, and attributes all that it builds to `location`.
pub fn with_location<T>(location: Location, build: impl FnOnce() -> T) -> T {
    struct Restore(Option<Location>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0.take());
        }
    }
    let _restore = Restore(CURRENT.replace(Some(location)));
    build()
}

/// Lets a binding for another language say where its user is. The first call wins.
pub fn set_locator(locator: fn() -> Option<Location>) {
    LOCATOR.get_or_init(|| locator);
}

#[track_caller]
pub(super) fn here() -> Location {
    let caller = std::panic::Location::caller();
    let told = CURRENT.with_borrow(Clone::clone).or_else(|| LOCATOR.get()?());
    told.unwrap_or_else(|| Location::new(caller.file(), caller.line()))
}
