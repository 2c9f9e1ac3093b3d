//! Reports the loads, stores and realizations of the functions that ask for it.

use crate::graph::{Func, Graph};
use crate::program::host_call;
use crate::{HostSite, Program};
use sylvite_ir::{ArrayId, Block, ExprId, Ir, Op, Stmt};
use sylvite_lang::schedule::Trace;
use sylvite_runtime::Result;

pub(crate) fn insert(graph: &Graph, program: &mut Program) -> Result<()> {
    if graph.funcs.iter().any(|func| !func.schedule.trace.is_empty()) {
        let mut tracer = Tracer { ir: &program.ir, graph, sites: &mut program.sites, extents: Default::default() };
        tracer.block(&mut program.body);
    }
    Ok(())
}

struct Tracer<'a> {
    ir: &'a Ir,
    graph: &'a Graph,
    sites: &'a mut Vec<HostSite>,
    /// Of each allocation, by axis.
    extents: rustc_hash::FxHashMap<ArrayId, Vec<(usize, ExprId)>>,
}

impl Tracer<'_> {
    fn event(&mut self, array: ArrayId, event: Trace, words: impl IntoIterator<Item = ExprId>) -> Option<Stmt> {
        let func: &Func = &self.graph.funcs[*self.graph.owners.get(&array)?];
        let value = func.arrays.iter().position(|&own| own == array)?;
        let shown = value < func.arrays.len() - func.failure_arrays && (value == 0 || event != Trace::Realizations);
        (shown && func.schedule.trace.iter().any(|given| given.value == event)).then_some(())?;
        let element = self.ir.array_info(array).ty.element();
        let site = HostSite::Trace { func: func.name.clone(), value, event, rank: func.rank(), element };
        Some(host_call(self.sites, site, words.into_iter().collect()))
    }

    fn block(&mut self, block: &mut Block) {
        let ir = self.ir;
        for mut stmt in std::mem::take(block) {
            for load in ir.loads(&stmt.exprs().into_iter().copied().collect::<Vec<_>>()) {
                if let Op::Load(array) = ir.op(load) {
                    block.extend(self.event(array, Trace::Loads, ir.args(load).into_iter().chain([load])));
                }
            }
            stmt.blocks_mut().for_each(|inner| self.block(inner));
            match &stmt {
                Stmt::Store(store) => {
                    block.extend(self.event(store.array, Trace::Stores, store.at.iter().copied().chain([store.value])))
                }
                Stmt::Allocate(allocation) => {
                    let mut extents: Vec<_> = allocation.dims.iter().map(|dim| (dim.axis, dim.extent)).collect();
                    extents.sort();
                    self.extents.insert(allocation.array, extents);
                }
                Stmt::Place { array, mins } => {
                    let words: Vec<_> =
                        mins.iter().zip(&self.extents[array]).flat_map(|(&min, &(_, extent))| [min, extent]).collect();
                    block.extend(self.event(*array, Trace::Realizations, words));
                }
                _ => {}
            }
            block.push(stmt);
        }
    }
}
