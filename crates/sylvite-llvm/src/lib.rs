//! Loads libLLVM at run time, and turns LLVM IR text into objects and callable code.
