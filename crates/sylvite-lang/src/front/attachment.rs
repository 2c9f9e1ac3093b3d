//! Lets a binding for another language keep its own data with an input or parameter, for as long as that is used.

use super::{AnyInput, AnyParam, Argument};
use std::any::Any;
use std::sync::OnceLock;

pub(super) type Attachment = OnceLock<Box<dyn Any + Send + Sync>>;

fn attached<T: Any + Default + Send + Sync>(attachment: &Attachment) -> &T {
    attachment.get_or_init(|| Box::<T>::default()).downcast_ref().expect("one type is attached")
}

impl AnyInput {
    /// Data that all handles of this input share, made on first use.
    ///
    /// # Panics
    /// If it was first asked for as another type.
    pub fn attached<T: Any + Default + Send + Sync>(&self) -> &T {
        attached(&self.decl.attachment)
    }
}

impl AnyParam {
    /// As [`AnyInput::attached`].
    pub fn attached<T: Any + Default + Send + Sync>(&self) -> &T {
        attached(&self.0.attachment)
    }
}

impl Argument {
    /// Whether both handles are for one input or parameter.
    pub fn is(&self, other: &Argument) -> bool {
        self.id() == other.id()
    }
}
