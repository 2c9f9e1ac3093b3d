//! Sylvite's expressions and statements, with their evaluator, simplifier and interval analysis.
