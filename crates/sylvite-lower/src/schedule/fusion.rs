//! `compute_with`: checks which stages can share loops, and orders functions so that each group is together.

use super::loops::FusedWith;
use super::{Given, Site};
use crate::graph::{FuncId, Graph, post_order};
use rustc_hash::FxHashMap;
use sylvite_ir::Ir;
use sylvite_lang::schedule::Align;
use sylvite_runtime::{Error, Result};

/// A stage of a function.
pub(crate) type StageId = (FuncId, usize);

/// One stage's link to another.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub parent: StageId,
    /// How many loops they share, from the outermost.
    pub depth: usize,
    pub align: Align,
}

/// Functions that are computed together.
pub(crate) struct Group {
    /// In realization order.
    pub funcs: Vec<FuncId>,
    /// The sets of stages that share loops, in the order that they run.
    pub nests: Vec<Vec<StageId>>,
}

#[derive(Default)]
pub(crate) struct Fusion {
    pub links: FxHashMap<StageId, Link>,
    /// By the first function of each. A function that shares no loops is a group of its own.
    pub groups: FxHashMap<FuncId, Group>,
    /// The first function of each function's group.
    pub leaders: FxHashMap<FuncId, FuncId>,
}

fn given(graph: &Graph, (id, stage): StageId) -> Option<&Given<FusedWith>> {
    graph.funcs[id].stages[stage].loops.fused_with.as_ref()
}

fn refusal(graph: &Graph, stage: StageId, reason: &str) -> Error {
    let given = given(graph, stage).expect("only a fused stage is refused");
    let (name, other) = (&graph.funcs[stage.0].name, &graph.funcs[given.value.func].name);
    Error::new(format!("`{name}` cannot be computed with `{other}`: {reason}")).at(&given.location)
}

fn link(graph: &Graph, ir: &Ir, stage: StageId, with: &FusedWith) -> Result<Link> {
    let refuse = |reason: &str| refusal(graph, stage, reason);
    let (func, other) = (&graph.funcs[stage.0], &graph.funcs[with.func]);
    let parent = other.stages.get(with.stage).filter(|_| graph.is_used(with.func) && other.external.is_none());
    let (own, theirs) =
        (&func.stages[stage.1].loops, &parent.ok_or_else(|| refuse("that stage is not computed here"))?.loops);
    if !own.specializations.is_empty() || !theirs.specializations.is_empty() {
        return Err(refuse("a specialized stage cannot share loops"));
    }
    if [func, other].iter().any(|func| func.schedule.asynchronous.is_some() || func.schedule.memoize.is_some()) {
        return Err(refuse("an async or memoized function cannot share loops"));
    }
    let depth = own.dims.len() - own.find(&with.var).map_err(|error| refuse(error.message()))?;
    let shared = |loops: &super::Loops| {
        loops.dims.iter().rev().take(depth).map(|dim| (dim.name.clone(), dim.run)).collect::<Vec<_>>()
    };
    if shared(own) != shared(theirs) {
        return Err(refuse(&format!(
            "their loops from the outermost to `{}` differ in name or in how they run",
            with.var
        )));
    }
    if stage.0 == with.func {
        // Each shared iteration must be the same pure coordinates in both stages.
        let axes = |stage| (0..func.rank()).filter(|&axis| func.axis_is_pure(ir, stage, axis)).collect::<Vec<_>>();
        let origins = |loops: &super::Loops| {
            loops.dims.iter().rev().take(depth).map(|dim| origin(loops, dim.slot)).collect::<Vec<_>>()
        };
        let pure = |var: &sylvite_ir::VarId| {
            [stage.1, with.stage].iter().all(|&s| axes(s).iter().any(|&axis| func.vars[axis] == *var))
        };
        let same = origins(own) == origins(theirs)
            && origins(own).iter().all(|origin| origin.as_ref().is_some_and(|o| pure(&o.0)));
        if stage.1 != with.stage + 1 || !same {
            return Err(refuse(
                "two stages of one function share loops only if one follows the other and those loops are over pure variables, split alike",
            ));
        }
    }
    Ok(Link { parent: (with.func, with.stage), depth, align: with.align })
}

/// The variable that `slot` is a part of, and the splits that lead to it. `None` if it comes from a fusion.
fn origin(loops: &super::Loops, mut slot: super::Slot) -> Option<(sylvite_ir::VarId, Vec<(bool, sylvite_ir::ExprId)>)> {
    let mut path = Vec::new();
    for split in loops.splits.iter().rev() {
        if let super::Split::Split { old, outer, inner, factor, .. } = *split
            && (slot == outer || slot == inner)
        {
            path.push((slot == outer, factor));
            slot = old;
        }
    }
    loops.roots.iter().find(|root| root.0 == slot).map(|root| (root.1, path))
}

impl Fusion {
    /// Finds the groups, and changes the realization order to keep each together.
    pub fn new(graph: &mut Graph, ir: &Ir) -> Result<Fusion> {
        let stages_of = |graph: &Graph, id: FuncId| (0..graph.funcs[id].stages.len()).map(move |stage| (id, stage));
        let mut fusion = Fusion::default();
        let mut members: Vec<Vec<FuncId>> = (0..graph.funcs.len()).map(|id| vec![id]).collect();
        let mut leader: Vec<FuncId> = (0..graph.funcs.len()).collect();
        for stage in graph.order.iter().flat_map(|&id| stages_of(graph, id)) {
            let Some(with) = given(graph, stage) else { continue };
            fusion.links.insert(stage, link(graph, ir, stage, &with.value)?);
            let (from, to) = (leader[stage.0], leader[with.value.func]);
            let moved = if from == to { Vec::new() } else { std::mem::take(&mut members[from]) };
            moved.iter().for_each(|&id| leader[id] = to);
            members[to].extend(moved);
        }
        let mut leaders = graph.order.clone();
        if !fusion.links.is_empty() {
            let producers = |group: FuncId| {
                members[group].iter().flat_map(|&id| graph.callees(ir, id)).map(|id| leader[id]).collect()
            };
            leaders = post_order(&graph.outputs.iter().map(|&id| leader[id]).collect::<Vec<_>>(), producers);
            graph.set_order(leaders.iter().flat_map(|&group| members[group].clone()).collect());
            fusion.check_independence(graph, ir, &leader)?;
        }
        for group in leaders {
            let funcs = std::mem::take(&mut members[group]);
            let nests = fusion.order_stages(graph, funcs.iter().flat_map(|&id| stages_of(graph, id)).collect())?;
            fusion.leaders.extend(funcs.iter().map(|&id| (id, funcs[0])));
            fusion.groups.insert(funcs[0], Group { funcs, nests });
        }
        Ok(fusion)
    }

    fn check_independence(&self, graph: &Graph, ir: &Ir, leader: &[FuncId]) -> Result<()> {
        for &id in &graph.order {
            let late = |&callee: &FuncId| leader[callee] == leader[id] || graph.position[callee] > graph.position[id];
            if let Some(callee) = graph.callees(ir, id).into_iter().find(late) {
                let involved =
                    self.links.keys().filter(|stage| [leader[id], leader[callee]].contains(&leader[stage.0]));
                let stage = involved.min().or(self.links.keys().min()).expect("only fusion makes a cycle");
                return Err(refusal(graph, *stage, "one of them needs the other's values"));
            }
        }
        Ok(())
    }

    /// Each function's stages must keep their order, within a nest and from one nest to the next.
    fn order_stages(&self, graph: &Graph, stages: Vec<StageId>) -> Result<Vec<Vec<StageId>>> {
        let mut nests: Vec<(StageId, Vec<StageId>)> = Vec::new();
        let mut nest_of = FxHashMap::default();
        for &stage in &stages {
            let chain = std::iter::successors(Some(stage), |stage| self.links.get(stage).map(|link| link.parent));
            let head = chain.take(stages.len() + 1).last().filter(|head| !self.links.contains_key(head));
            let head = head.ok_or_else(|| refusal(graph, stage, "each is to be computed with the other"))?;
            let nest = *nest_of.entry(head).or_insert(nests.len());
            nests.extend((nest == nests.len()).then(|| (head, Vec::new())));
            nests[nest].1.push(stage);
            nest_of.insert(stage, nest);
        }
        // A stage runs after the one that it is computed with.
        for (_, nest) in &mut nests {
            nest.sort_by_key(|&stage| {
                std::iter::successors(Some(stage), |stage| self.links.get(stage).map(|link| link.parent)).count()
            });
        }
        let earlier = |&(id, stage): &StageId| Some(((id, stage), nest_of[&(id, stage.checked_sub(1)?)]));
        let order = post_order(&(0..nests.len()).collect::<Vec<_>>(), |nest| {
            nests[nest].1.iter().filter_map(earlier).map(|e| e.1).collect()
        });
        for (position, &nest) in order.iter().enumerate() {
            for ((id, stage), before) in nests[nest].1.iter().filter_map(earlier) {
                let follows = self.links.get(&(id, stage)).is_some_and(|link| link.parent == (id, stage - 1));
                if !follows && !order[..position].contains(&before) {
                    let culprit = stages
                        .iter()
                        .find(|stage| self.links.contains_key(stage))
                        .expect("only fusion upsets the order");
                    return Err(refusal(graph, *culprit, "the stages of a function would run out of order"));
                }
            }
        }
        Ok(order.into_iter().map(|nest| std::mem::take(&mut nests[nest].1)).collect())
    }

    /// How many loops two stages of one nest share.
    pub fn shared_depth(&self, a: StageId, b: StageId) -> usize {
        let ancestors = |stage| {
            std::iter::successors(Some((stage, usize::MAX)), |(stage, depth)| {
                self.links.get(stage).map(|link| (link.parent, link.depth.min(*depth)))
            })
        };
        ancestors(a)
            .find_map(|(common, depth)| ancestors(b).find(|other| other.0 == common).map(|other| other.1.min(depth)))
            .unwrap_or(0)
    }

    /// The names that the loop `depth` from the outside of `stage` goes by, its own among them.
    pub fn aliases(&self, graph: &Graph, stage: StageId, depth: usize) -> Vec<Site> {
        let dims = &graph.funcs[stage.0].stages[stage.1].loops.dims;
        let mut stages: Vec<_> = self.links.iter().flat_map(|(&child, link)| [child, link.parent]).collect();
        stages.retain(|&other| other != stage && self.shared_depth(stage, other) > depth);
        stages.sort_unstable();
        stages.dedup();
        let site = |(func, stage): StageId| Site::Loop {
            func,
            stage: Some(stage),
            var: dims[dims.len() - 1 - depth].name.clone(),
        };
        stages.into_iter().map(site).collect()
    }
}
