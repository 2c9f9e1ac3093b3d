//! Reads the directives into the graph, and refuses a schedule that could change the answer.

mod apply;
mod fusion;
mod legality;
mod loops;
mod placement;
mod reducer;
mod relax;
mod rfactor;
mod widening;
mod wrappers;

pub(crate) use apply::apply;
pub(crate) use fusion::{Group, StageId};
pub(crate) use loops::{Loops, Prefetch, Slot, Split};
pub(crate) use placement::{DEEPEST_NEST, Place, Placement, place, too_deep};
pub(crate) use reducer::{Reducer, identity};
pub(crate) use relax::relax;
pub(crate) use widening::widen_vectors;

use crate::graph::FuncId;
use sylvite_ir::{ExprId, Memory};
use sylvite_lang::schedule::{Name, Trace};
use sylvite_runtime::Location;

/// A place in the loop nest.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Site {
    Root,
    /// Inside a loop of one stage, or of each stage that has the loop.
    Loop {
        func: FuncId,
        stage: Option<usize>,
        var: Name,
    },
}

/// What a directive gave, and where the user wrote it.
#[derive(Clone, Debug)]
pub(crate) struct Given<T> {
    pub value: T,
    pub location: Location,
}

/// The directives that are about a whole function. Sizes are indices.
#[derive(Clone, Debug, Default)]
pub(crate) struct FuncSchedule {
    /// `None` inside means inline.
    pub compute: Option<Given<Option<Site>>>,
    pub store: Option<Given<Site>>,
    pub hoist: Option<Given<Site>>,
    pub memory: Option<Given<Memory>>,
    /// Its axes, innermost in memory first.
    pub storage_order: Vec<usize>,
    pub axes: Vec<AxisSchedule>,
    pub asynchronous: Option<Location>,
    pub ring: Option<Given<i64>>,
    pub memoize: Option<Location>,
    pub trace: Vec<Given<Trace>>,
    /// The first directive that needs it to have storage of its own, by name.
    pub needs_storage: Option<Given<&'static str>>,
    /// The first directive that needs it to have loops.
    pub needs_loops: Option<Given<&'static str>>,
    /// Whether it is an output that is computed in scratch memory and then copied.
    pub is_staged_output: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct AxisSchedule {
    pub fold: Option<Given<ExprId>>,
    pub alignment: Option<i64>,
    pub storage_extent: Option<Given<ExprId>>,
    /// A first coordinate, if it was given, and an extent.
    pub bound: Option<Given<(Option<ExprId>, ExprId)>>,
    /// A modulus, and a remainder if the start is aligned too.
    pub aligned_loops: Option<(ExprId, Option<ExprId>)>,
}

impl FuncSchedule {
    pub fn new(rank: usize) -> FuncSchedule {
        FuncSchedule {
            storage_order: (0..rank).collect(),
            axes: vec![AxisSchedule::default(); rank],
            ..Default::default()
        }
    }

    /// Whether no directive makes its storage larger than its region.
    pub fn storage_is_plain(&self) -> bool {
        let plain =
            |axis: &AxisSchedule| axis.fold.is_none() && axis.alignment.is_none() && axis.storage_extent.is_none();
        self.ring.is_none() && self.axes.iter().all(plain)
    }
}
