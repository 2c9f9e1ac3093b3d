//! Prints Sylvite's loop IR as LLVM IR.
