//! Decides where each function is computed and stored, and refuses a place that does not enclose all its uses.

use super::fusion::Fusion;
use super::{Given, Site};
use crate::graph::{Func, FuncId, Graph};
use rustc_hash::FxHashSet;
use std::rc::Rc;
use sylvite_ir::Ir;
use sylvite_lang::schedule::Name;
use sylvite_runtime::{Error, Result};

/// A deeper nest of loops is refused.
pub(crate) const DEEPEST_NEST: usize = 128;

/// Where one function is.
#[derive(Clone, Default)]
pub(crate) struct Place {
    /// `None` if it is inlined, or an input.
    pub compute: Option<Site>,
    pub store: Option<Site>,
    pub hoist: Option<Site>,
    /// Whether more than one copy of its loops can write to one allocation.
    pub repeated: bool,
    /// Whether foreign code is given its memory.
    pub exposed: bool,
    /// The places around all its computation, innermost first.
    within: Rc<[Site]>,
}

pub(crate) struct Placement {
    pub places: Vec<Place>,
    pub fusion: Fusion,
    /// The loops in which anything is computed, stored or allocated.
    pub busy: FxHashSet<(FuncId, Name)>,
}

impl Site {
    /// Whether this, as a directive gives it, means `place`.
    pub fn means(&self, place: &Site) -> bool {
        match (self, place) {
            (Site::Loop { func, stage: None, var }, Site::Loop { func: other, var: name, .. }) => {
                func == other && var == name
            }
            _ => self == place,
        }
    }

    fn exists(&self, graph: &Graph) -> bool {
        let Site::Loop { func, var, .. } = self else { return true };
        graph.funcs[*func]
            .stages
            .iter()
            .flat_map(|stage| stage.loops.alternatives())
            .any(|loops| loops.find(var).is_ok())
    }

    fn describe(&self, graph: &Graph, verb: &str) -> String {
        match self {
            Site::Root => format!("{verb}_root()"),
            Site::Loop { func, var, .. } => {
                format!(
                    "{verb}{}({}, {var})",
                    if verb == "hoist_storage" { "" } else { "_at" },
                    graph.funcs[*func].name
                )
            }
        }
    }
}

impl Place {
    /// Whether all of its computation is inside the loop that goes by `names`.
    pub fn is_within(&self, names: &[Site]) -> bool {
        self.compute.is_none() || self.within.iter().any(|place| names.iter().any(|name| place.means(name)))
    }
}

pub(crate) fn place(graph: &mut Graph, ir: &Ir) -> Result<Placement> {
    let fusion = Fusion::new(graph, ir)?;
    let mut placement =
        Placement { places: vec![Place::default(); graph.funcs.len()], fusion, busy: FxHashSet::default() };
    // For each function, the places that enclose every use seen so far.
    let mut legal: Vec<Option<Rc<[Site]>>> = vec![None; graph.funcs.len()];
    for &id in graph.order.iter().rev().filter(|&&id| !graph.funcs[id].is_input()) {
        let func = &graph.funcs[id];
        let options = legal[id].take().filter(|_| func.output.is_none()).unwrap_or_else(|| Rc::new([Site::Root]));
        let place = choose(graph, func, &options, placement.places[id].exposed)?;
        for site in [&place.compute, &place.store, &place.hoist].into_iter().flatten() {
            placement.busy.extend(if let Site::Loop { func, var, .. } = site {
                Some((*func, var.clone()))
            } else {
                None
            });
        }
        for stage in 0..func.stages.len() {
            let around = enclosing(graph, &placement.fusion, (id, stage), &place)?;
            for callee in graph.stage_callees(ir, id, stage) {
                legal[callee] = Some(legal[callee].take().map_or(around.clone(), |so_far| intersect(so_far, &around)));
                placement.places[callee].exposed |= func.external.is_some();
            }
        }
        placement.places[id] = place;
    }
    for (&(id, stage), link) in &placement.fusion.links {
        let (own, other) = (&placement.places[id], &placement.places[link.parent.0]);
        let given = graph.funcs[id].stages[stage].loops.fused_with.as_ref().expect("a link comes from a directive");
        if id != link.parent.0 && (own.compute.is_none() || own.compute != other.compute) {
            let (name, other) = (&graph.funcs[id].name, &graph.funcs[link.parent.0].name);
            return Err(Error::new(format!(
                "`{name}` cannot be computed with `{other}`: they are not computed at the same place"
            ))
            .at(&given.location)
            .help("give both the same compute_at or compute_root"));
        }
    }
    Ok(placement)
}

/// The places around what a stage reads, innermost first.
fn enclosing(graph: &Graph, fusion: &Fusion, (id, stage): (FuncId, usize), place: &Place) -> Result<Rc<[Site]>> {
    let func = &graph.funcs[id];
    if func.external.is_some() || (place.compute.is_none() && func.is_pure()) {
        return Ok(place.within.clone());
    }
    let (mut sites, alternatives) = (Vec::new(), func.stages[stage].loops.alternatives());
    let running: Vec<_> = alternatives.into_iter().filter(|loops| loops.otherwise_fail.is_none()).collect();
    let dims = running.first().map_or(&[][..], |loops| &loops.dims);
    for (position, dim) in
        dims.iter().enumerate().filter(|(_, dim)| running.iter().all(|loops| loops.find(&dim.name).is_ok()))
    {
        sites.push(Site::Loop { func: id, stage: Some(stage), var: dim.name.clone() });
        if !fusion.links.is_empty() {
            sites.extend(fusion.aliases(graph, (id, stage), dims.len() - 1 - position));
        }
    }
    sites.extend(place.within.iter().cloned());
    if sites.len() > 4 * DEEPEST_NEST {
        return Err(too_deep(func));
    }
    Ok(sites.into())
}

pub(crate) fn too_deep(func: &Func) -> Error {
    Error::new(format!("`{}` is computed inside more than {DEEPEST_NEST} nested loops or reductions", func.name))
        .at(&func.location)
        .help("compute some of its consumers at the root")
}

/// The places in both lists. A loop that two stages of one function each have stays, for either of them.
fn intersect(a: Rc<[Site]>, b: &Rc<[Site]>) -> Rc<[Site]> {
    if Rc::ptr_eq(&a, b) {
        return a;
    }
    let shared = |site: &Site| match site {
        _ if b.contains(site) => Some(site.clone()),
        Site::Loop { func, var, .. } => Some(Site::Loop { func: *func, stage: None, var: var.clone() })
            .filter(|either| b.iter().any(|other| either.means(other))),
        Site::Root => None,
    };
    a.iter().filter_map(shared).collect()
}

/// The first of `places`, and those that are outside it in every stage: two stages may nest their loops either way.
fn outwards(graph: &Graph, places: &[Site]) -> Vec<Site> {
    let is_ever_inside = |place: &Site| match (&places[0], place) {
        (Site::Loop { func, stage: None, var: first }, Site::Loop { func: other, var, .. }) if func == other => {
            let mut nests = graph.funcs[*func].stages.iter().flat_map(|stage| stage.loops.alternatives());
            nests.any(|loops| matches!((loops.find(var), loops.find(first)), (Ok(a), Ok(b)) if a < b))
        }
        _ => false,
    };
    places.iter().filter(|place| !is_ever_inside(place)).cloned().collect()
}

fn choose(graph: &Graph, func: &Func, options: &Rc<[Site]>, exposed: bool) -> Result<Place> {
    let (schedule, name) = (&func.schedule, &func.name);
    let is_output = func.output.is_some() || schedule.is_staged_output;
    let given = schedule.compute.as_ref().and_then(|given| given.value.clone());
    let compute = match (given, func.external.is_some()) {
        (Some(site), _) => Some(site),
        _ if is_output => Some(Site::Root),
        (None, true) => Some(Site::Root),
        (None, false) => exposed.then(|| options[0].clone()),
    };
    let find = |site: &Site, given: Option<&sylvite_runtime::Location>, verb: &str, allowed: &[Site]| {
        allowed.iter().position(|place| site.means(place)).ok_or_else(|| {
            let mut legal: Vec<_> = allowed.iter().rev().map(|place| place.describe(graph, verb)).collect();
            legal.dedup();
            let reason = match verb {
                _ if is_output => "it is an output",
                _ if !site.exists(graph) => "there is no such loop",
                "compute" => "that loop does not enclose every use of it",
                _ => "that loop does not enclose the place where it is computed",
            };
            Error::new(format!("`{name}` cannot take {}: {reason}", site.describe(graph, verb)))
                .at(given.unwrap_or(&func.location))
                .help(format!("the legal places are {}", legal.join(", ")))
        })
    };
    let Some(compute) = compute else {
        let levels = [(&schedule.store, "store_at"), (&schedule.hoist, "hoist_storage")];
        let level = levels
            .into_iter()
            .find_map(|(given, value)| Some(Given { value, location: given.as_ref()?.location.clone() }));
        let timing = schedule.needs_storage.clone().filter(|_| {
            func.is_pure() || schedule.asynchronous.is_some() || schedule.memoize.is_some() || schedule.ring.is_some()
        });
        let traced = schedule.trace.first().map(|given| Given { value: "trace", location: given.location.clone() });
        return match level.or(timing).or(traced).or(schedule.needs_loops.clone().filter(|_| func.is_pure())) {
            Some(given) => {
                Err(Error::new(format!("`{name}` is inlined, so `{}` has nothing to apply to", given.value))
                    .at(&given.location)
                    .help("say where it is computed, with compute_at or compute_root"))
            }
            None => Ok(Place { within: options.clone(), ..Place::default() }),
        };
    };
    let computed = find(&compute, schedule.compute.as_ref().map(|given| &given.location), "compute", options)?;
    let within = outwards(graph, &options[computed..]);
    let store = schedule.store.as_ref().map_or(compute.clone(), |given| given.value.clone());
    let stored = find(&store, schedule.store.as_ref().map(|given| &given.location), "store", &within)?;
    if let Some(given) = &schedule.hoist {
        find(&given.value, Some(&given.location), "hoist_storage", &outwards(graph, &within[stored..]))?;
    }
    if let Some(given) = schedule.needs_storage.as_ref().filter(|given| is_output && given.value != "async") {
        return Err(Error::new(format!(
            "`{name}` is an output, so its storage is the caller's and `{}` cannot apply",
            given.value
        ))
        .at(&given.location)
        .help("schedule a function that the output copies"));
    }
    let host = |site: &Site| if let Site::Loop { func, .. } = site { Some(*func) } else { None };
    let multiplies = |site: &Site| {
        let fused = |id: FuncId| graph.funcs[id].stages.iter().any(|stage| stage.loops.fused_with.is_some());
        host(site).filter(|&id| Some(id) != host(&store) || fused(id)).is_some_and(|id| {
            let between = &graph.funcs[id];
            let placed = between.output.is_some()
                || between.schedule.compute.as_ref().is_some_and(|given| given.value.is_some());
            !placed || between.stages.len() > 1 || !between.stages[0].loops.specializations.is_empty()
        })
    };
    Ok(Place {
        repeated: within[..stored].iter().any(multiplies),
        compute: Some(compute),
        store: Some(store),
        hoist: schedule.hoist.as_ref().map(|given| given.value.clone()),
        exposed: exposed || func.external.is_some(),
        within: within.into(),
    })
}
