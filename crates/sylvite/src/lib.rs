//! A language and compiler for image and array pipelines.
