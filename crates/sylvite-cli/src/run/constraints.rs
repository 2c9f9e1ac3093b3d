//! What a pipeline's `bound`s and constraints say about its buffers.

use sylvite::Signature;
use sylvite_ir::eval::Tape;
use sylvite_ir::{ExprId, Type, VarId};
use sylvite_lang::schedule::{Action, Field};
use sylvite_lang::{BufferDecl, Directive, Snapshot, Words};

/// For each constrained minimum, extent or stride, the code that gives its value.
pub(super) struct Constraints(Vec<(VarId, Tape)>);

impl Constraints {
    pub fn new(snapshot: &Snapshot) -> Constraints {
        let (ir, signature) = (&snapshot.algorithm.ir, &snapshot.algorithm.signature);
        let equations = snapshot.schedule.iter().flat_map(|directive| equations(signature, directive));
        // The compiler reports the constraints that make no sense.
        let usable = equations.filter(|&(_, value)| ir.ty(value).is_integer());
        Constraints(usable.map(|(var, value)| (var, Tape::new(ir, &[ir.cast(Type::I32, value)]))).collect())
    }

    pub fn has(&self, var: VarId) -> bool {
        self.0.iter().any(|constraint| constraint.0 == var)
    }

    /// The value that `var` must have, when the other arguments are `words`.
    pub fn value(&self, var: VarId, words: &Words) -> Option<i32> {
        let (_, tape) = self.0.iter().find(|constraint| constraint.0 == var)?;
        Some(tape.evaluate(|var| words[var.index()])[0] as i32)
    }

    /// The order in memory, innermost first, that a buffer's strides are constrained to, if they are.
    pub fn axis_order(&self, decl: &BufferDecl, words: &Words) -> Option<Vec<usize>> {
        let strides: Vec<_> = decl.axes.iter().map(|axis| self.value(axis.stride, words)).collect();
        let innermost = match strides.iter().position(|&stride| stride == Some(1)) {
            Some(axis) => axis,
            // Pixels that are not neighbours have their channels between them.
            None => strides.first()?.map(|_| strides.len() - 1)?,
        };
        Some([innermost].into_iter().chain((0..strides.len()).filter(|&axis| axis != innermost)).collect())
    }
}

fn equations(signature: &Signature, directive: &Directive<ExprId>) -> Vec<(VarId, ExprId)> {
    let named = |decl: &&BufferDecl| decl.name == directive.func.name;
    match &directive.action {
        Action::Bound { var, min, extent } => {
            let axis = signature.outputs.iter().find(named).and_then(|decl| decl.axes.iter().find(|a| a.name == *var));
            axis.iter()
                .flat_map(|axis| min.map(|min| (axis.min, min)).into_iter().chain([(axis.extent, *extent)]))
                .collect()
        }
        Action::Constrain { value, axis, field, equals } => {
            let axis = signature.buffers().filter(named).nth(*value).and_then(|decl| decl.axes.get(*axis));
            Vec::from_iter(axis.map(|axis| match field {
                Field::Min => (axis.min, *equals),
                Field::Extent => (axis.extent, *equals),
                Field::Stride => (axis.stride, *equals),
            }))
        }
        _ => Vec::new(),
    }
}
