//! An outline of the loops that a schedule gives, for people to read.

use crate::{Pipeline, Result};
use sylvite_lower::Variant;

impl Pipeline {
    /// The loops, where each function is stored and produced, and nothing of the arithmetic.
    pub fn loop_nest(&self) -> Result<String> {
        let snapshot = self.snapshot()?;
        let variant = Variant::new(self.target()?);
        let program = sylvite_lower::lower_to_loops(&snapshot, &variant)?;
        Ok(sylvite_ir::print_block(&program.ir, &program.body))
    }
}
