//! Tests that run the `sylvite` binary.

mod errors;
mod examples;
mod formats;
mod options;
mod support;
