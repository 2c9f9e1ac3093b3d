//! Handles that stand for a pipeline's functions and arguments by name, so that a schedule can be written with the
//! usual methods and leave the pipeline as it is.

use super::func::Origin;
use super::journal::Journal;
use super::{AnyInput, AnyParam, Func, Source, Var, tick};
use crate::schedule::{Directive, FuncRef, Schedule};
use crate::unique_names::UniqueNames;
use crate::{Algorithm, Parameter};
use rustc_hash::FxHashMap;
use sylvite_runtime::Result;

pub(crate) struct StandIns {
    pub sources: Vec<Source>,
    pub params: Vec<AnyParam>,
}

impl StandIns {
    pub fn new(algorithm: &Algorithm) -> StandIns {
        let (ir, mut sources, mut params) = (&algorithm.ir, Vec::new(), Vec::new());
        for parameter in &algorithm.signature.parameters {
            match parameter {
                Parameter::Scalar(decl) => params.push(AnyParam::new(&decl.name, decl.element)),
                Parameter::Buffer(decl) => {
                    let axes = decl.axes.iter().map(|axis| axis.name.clone()).collect();
                    sources.push(Source::Input(AnyInput::with_axes(&decl.name, decl.element, axes)));
                }
            }
        }
        for function in &algorithm.funcs {
            let reference = FuncRef { name: function.name.clone(), id: Some(tick()) };
            let func = Func::with_origin(reference, Journal::default(), Origin::User);
            func.set_shape(
                function.vars.iter().map(|&var| Var::new(&ir.var_info(var).name)).collect(),
                function.arrays.iter().map(|&array| ir.array_info(array).ty.element()).collect(),
            );
            sources.push(Source::Func(func));
        }
        StandIns { sources, params }
    }

    /// All that was recorded on the handles, with each function known by its name alone.
    pub fn schedule(&self) -> Result<Schedule> {
        let mut entries: Vec<_> = self.sources.iter().flat_map(|source| source.journal().entries()).collect();
        entries.sort_by_key(|(time, _)| *time);
        let mut taken = UniqueNames::default();
        self.params.iter().for_each(|param| taken.reserve(param.name().into()));
        let derived = entries.iter().filter_map(|(_, directive)| directive.action.derived().cloned());
        let all = self.sources.iter().map(Source::reference).chain(derived);
        let names: FxHashMap<_, _> = all.map(|func| (func.id, taken.claim(&func.name))).collect();
        let by_name = |func: &FuncRef| Ok(FuncRef { name: names[&func.id].clone(), id: None });
        let detach = |(_, directive): &(u64, Directive)| directive.map(|e| e.check().map(|()| e.clone()), by_name);
        entries.iter().map(detach).collect::<Result<_>>().map(Schedule)
    }
}
