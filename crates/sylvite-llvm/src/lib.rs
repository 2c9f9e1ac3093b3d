//! Loads libLLVM at run time, and turns LLVM IR text into objects and callable code. It knows nothing of pipelines.
//!
//! ```
//! use sylvite_llvm::{Machine, Options, compile, load};
//!
//! let object = compile("define i32 @answer() { ret i32 42 }", &Machine::host()?, &Options::default())?;
//! let code = load(&[object])?;
//! // SAFETY: that is the function's type, and `code` outlives the call.
//! let answer: extern "C" fn() -> i32 = unsafe { std::mem::transmute(code.symbol("answer")?) };
//! assert_eq!(answer(), 42);
//! # Ok::<(), sylvite_runtime::Error>(())
//! ```

mod api;
mod arena;
mod compile;
mod library;
mod link;
mod machine;
mod search;
mod survey;

pub use compile::{CodegenLevel, Format, Options, compile};
pub use library::describe;
pub use link::{Code, load};
pub use machine::Machine;
pub use search::own_binary;
