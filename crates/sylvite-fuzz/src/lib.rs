//! Compares compiled random pipelines with the reference interpreter.
