//! How the functions, arguments and variables of an algorithm are referred to.

use crate::schedule::Name;
use crate::text::builtins::BUILTINS;
use crate::text::quote;
use crate::{Algorithm, BufferDecl, Parameter};
use rustc_hash::{FxHashMap, FxHashSet};
use sylvite_ir::{ArrayId, VarId};

#[derive(Default)]
pub(super) struct Names {
    pub vars: FxHashMap<VarId, String>,
    /// The function or input of each array, and the array's position if it is part of a tuple.
    pub arrays: FxHashMap<ArrayId, (Name, Option<usize>)>,
    /// The names of the axes of each function and input.
    pub axes: FxHashMap<Name, Vec<Name>>,
    /// How many values each function and input has.
    pub value_counts: FxHashMap<Name, usize>,
    /// The variables that are an axis of some domain.
    pub reduction_vars: FxHashSet<VarId>,
    /// The names that a `let` must not have.
    pub taken: FxHashSet<Name>,
}

/// A function or input. One that is named like a built-in function is quoted, so that it does not hide that.
pub(super) fn source_name(name: &str) -> String {
    if BUILTINS.contains_key(name) { quote::quoted(name, '`') } else { quote::name(name) }
}

impl Names {
    pub fn new(algorithm: &Algorithm) -> Names {
        let (ir, mut names) = (&algorithm.ir, Names::default());
        let var_name = |var: VarId| ir.var_info(var).name;
        for func in &algorithm.funcs {
            let position = |position| (func.arrays.len() > 1).then_some(position);
            names
                .arrays
                .extend(func.arrays.iter().zip(0..).map(|(&array, k)| (array, (func.name.clone(), position(k)))));
            names.axes.insert(func.name.clone(), func.vars.iter().copied().map(var_name).collect());
            names.value_counts.insert(func.name.clone(), func.arrays.len());
            names.reduction_vars.extend(func.stages.iter().flat_map(|stage| &stage.domain).map(|axis| axis.var));
        }
        // The dotted form is for reduction variables only, so it is left to those that are nothing else.
        names.vars.extend(names.reduction_vars.iter().map(|&var| (var, quote::dotted_name(&var_name(var)))));
        let pure = algorithm.funcs.iter().flat_map(|func| &func.vars);
        names.vars.extend(pure.map(|&var| (var, quote::name(&var_name(var)))));
        names.taken.extend(names.vars.keys().copied().map(var_name));

        for parameter in &algorithm.signature.parameters {
            match parameter {
                Parameter::Scalar(decl) => {
                    let (hidden, name) = (!names.taken.insert(decl.name.clone()), quote::name(&decl.name));
                    names.vars.insert(decl.var, if hidden { format!("param({name})") } else { name });
                }
                Parameter::Buffer(decl) => {
                    names.arrays.insert(decl.array, (decl.name.clone(), None));
                    names.value_counts.insert(decl.name.clone(), 1);
                    names.axes.insert(decl.name.clone(), decl.axes.iter().map(|axis| axis.name.clone()).collect());
                }
            }
        }
        names.taken.extend(names.axes.keys().cloned());
        algorithm.signature.buffers().for_each(|decl| names.add_shape(decl));
        names
    }

    fn add_shape(&mut self, decl: &BufferDecl) {
        let value = self.arrays[&decl.array].1.unwrap_or(0);
        for (position, axis) in decl.axes.iter().enumerate() {
            let path = source_name(&decl.name) + &self.axis_suffix(&decl.name, value, position);
            let parts = [(axis.min, "min"), (axis.extent, "extent"), (axis.stride, "stride")];
            self.vars.extend(parts.map(|(var, part)| (var, format!("{path}.{part}"))));
        }
    }

    /// What follows the name of a function or input to pick one axis of the buffer of one value.
    pub fn axis_suffix(&self, owner: &str, value: usize, axis: usize) -> String {
        let pick = if value == 0 { String::new() } else { format!("[{value}]") };
        let axes = self.axes.get(owner).map_or(&[][..], Vec::as_slice);
        match axes.get(axis).filter(|name| !axes[..axis].contains(name)) {
            Some(name) => format!("{pick}.{}", quote::name(name)),
            None => format!("{pick}.dim({axis})"),
        }
    }
}
