//! Tests of whole pipelines, through the public API.

mod calls;
mod directives;
mod effects;
mod external_c;
mod known_faults;
mod refusals;
mod scale;
mod sliding;
mod speed;
mod stencils;
mod support;
mod workloads;
