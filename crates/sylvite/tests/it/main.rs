//! Tests of whole pipelines, through the public API.

mod stencils;
mod support;
mod workloads;
