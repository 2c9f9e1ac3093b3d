//! Lets the careful variant do without the directives that rest on the usual variant's assumptions.
//!
//! Its regions may be empty, so they lack the constant bounds and steady steps that those directives need. A schedule
//! that `compile()` accepted must not fail a call on that account.

use super::Loops;
use crate::graph::Graph;

pub(crate) fn relax(graph: &mut Graph) {
    for func in &mut graph.funcs {
        (func.schedule.ring, func.schedule.memory) = (None, None);
        func.schedule.axes.iter_mut().for_each(|axis| axis.fold = None);
        func.stages.iter_mut().for_each(|stage| without_prefetches(&mut stage.loops));
    }
}

fn without_prefetches(loops: &mut Loops) {
    loops.prefetches.clear();
    loops.specializations.iter_mut().for_each(|(_, loops)| without_prefetches(loops));
}
