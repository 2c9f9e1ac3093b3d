//! Places each function, from the outputs back. It tracks which places are legal, and estimates how much code and
//! recomputation each would cost, so that programs stay quick.

use super::derived::derive;
use super::loops::Nest;
use super::outline::{Algebra, Func, Loop, Role};
use super::reckless::reckless;
use crate::dice::Dice;
use crate::{Call, Coverage};
use std::collections::HashMap;

/// The most copies of a function's code, and about the most times that it runs for each point of the output.
const MOST_COPIES: u64 = 4;
const MOST_RUNS: u64 = 1500;

/// A loop in which functions can be computed.
#[derive(Clone)]
struct Site {
    func: String,
    /// `None` means that loop of every stage.
    stage: Option<usize>,
    of: Loop,
    /// How many copies of its body there are.
    copies: u64,
    /// How often its function is computed, for each point of the output.
    runs: u64,
}

/// What the consumers that are placed so far ask of a function.
#[derive(Clone, Default)]
struct Demand {
    /// The loops around all its uses, innermost first.
    sites: Vec<Site>,
    /// Its copies if it is inlined.
    copies: u64,
    /// Its runs if it is computed for each use.
    runs: u64,
    /// Where its latest consumer is computed.
    beside: Option<Site>,
}

/// The latest function that others may share loops with.
struct Partner<'a> {
    /// It, and those that it shares loops with.
    group: Vec<usize>,
    within: Vec<Site>,
    nest: Nest<'a>,
    sites: Vec<Site>,
}

struct Scheduler<'a> {
    dice: &'a Dice,
    funcs: &'a [Func],
    lines: Vec<String>,
    demands: HashMap<&'a str, Demand>,
    partner: Option<Partner<'a>>,
    /// Whether functions tend to follow their consumers into one loop, and to be stored outside it.
    slides: bool,
    inline_percent: usize,
    /// How many stages get directives for their loops. Those make most of the code, so a long pipeline has fewer.
    shaped_percent: usize,
}

impl Site {
    fn is(&self, other: &Site) -> bool {
        self.func == other.func && self.of.name == other.of.name
    }

    fn text(&self, names_stage: bool) -> String {
        let stage = self.stage.filter(|_| names_stage).map(|stage| format!(".stage({stage})")).unwrap_or_default();
        format!("{}{stage}, {}", self.func, self.of.name)
    }
}

/// The loops in both lists.
fn intersect(a: &[Site], b: &[Site]) -> Vec<Site> {
    let mut both: Vec<Site> = Vec::new();
    let mut skips_concurrent = false;
    for site in a {
        let Some(other) = b.iter().find(|other| site.of.is_named() && site.is(other)) else {
            skips_concurrent |= site.of.is_concurrent && !both.is_empty();
            continue;
        };
        both.iter_mut().for_each(|inner| inner.of.is_concurrent |= skips_concurrent);
        let mut shared = site.clone();
        shared.of.is_concurrent |= other.of.is_concurrent;
        if site.stage != other.stage {
            (shared.stage, shared.copies) = (None, site.copies + other.copies);
        }
        both.push(shared);
    }
    both
}

/// The directives, one for each line. An assertion about the output also changes `calls` to meet it.
pub(super) fn schedule(dice: &Dice, mut funcs: Vec<Func>, calls: &mut [Call]) -> Vec<String> {
    if funcs.len() <= 4 && dice.percent(6) {
        return Vec::new();
    }
    let mut lines = Vec::from_iter(reckless(dice, &funcs).filter(|_| dice.percent(8)));
    lines.extend(derive(dice, &mut funcs));
    lines.extend(dice.percent(8).then(|| pin_output(dice, &funcs, calls)).flatten());
    let (slides, inline_percent) = (dice.percent(35), dice.pick(&[0, 15, 40]));
    let stages: usize = funcs.iter().filter(|func| !func.is_input()).map(|func| func.stages.len()).sum();
    let shaped_percent = dice.pick(&[100, 150, 200, 400]) / stages;
    let mut scheduler = Scheduler {
        dice,
        funcs: &funcs,
        lines,
        demands: HashMap::new(),
        partner: None,
        slides,
        inline_percent,
        shaped_percent,
    };
    (0..funcs.len()).rev().filter(|&id| !funcs[id].is_input()).for_each(|id| scheduler.function(id));
    scheduler.lines
}

fn pin_output(dice: &Dice, funcs: &[Func], calls: &mut [Call]) -> Option<String> {
    let output = funcs.iter().rfind(|func| func.is_output)?;
    let (axis, keeps_min) = (dice.any(0..output.axes.len())?, dice.percent(60));
    let boxes = calls.iter_mut().flat_map(|call| &mut call.buffers).filter(|plan| plan.name == "out0");
    let mut spans =
        boxes.filter_map(|plan| if let Coverage::Given(axes) = &mut plan.coverage { axes.get_mut(axis) } else { None });
    let first = *spans.next()?;
    for span in spans {
        *span = if keeps_min { first } else { sylvite::Extent { min: span.min.min(1 << 30), ..first } };
    }
    let (name, axis, min, extent) = (&output.name, output.axes[axis], first.min, first.extent);
    Some(match (keeps_min, dice.percent(75)) {
        (true, true) => format!("{name}.bound({axis}, {min}, {extent})"),
        (true, false) => format!("{name}.{axis}.set_bounds({min}, {extent})"),
        (false, _) => format!("{name}.bound_extent({axis}, {extent})"),
    })
}

impl<'a> Scheduler<'a> {
    fn say(&mut self, subject: &str, directive: impl std::fmt::Display) {
        self.lines.push(format!("{subject}.{directive}"));
    }

    fn function(&mut self, id: usize) {
        let (dice, func) = (self.dice, &self.funcs[id]);
        let mut demand = self.demands.remove(func.name.as_str()).unwrap_or_default();
        if func.is_output {
            demand = Demand { copies: 1, runs: 1, ..Demand::default() };
        }
        let points = func.stages.iter().map(|stage| stage.points).max().unwrap_or(1);
        let is_affordable = |copies: u64, runs: u64| copies <= MOST_COPIES && runs.saturating_mul(points) <= MOST_RUNS;
        let feeds_external = self.funcs.iter().any(|other| other.role == Role::External && other.reads(&func.name));
        let can_inline = !func.is_output && func.role != Role::External && !feeds_external;
        let inline_percent = if func.role == Role::Boundary { 60 } else { self.inline_percent };
        if can_inline
            && is_affordable(demand.copies * func.stages.len() as u64, demand.runs)
            && dice.percent(inline_percent)
        {
            return self.inline(func, demand);
        }

        // Further out, the points that neighbours share are computed once.
        let runs_at = |site: &Site| demand.runs.min(site.runs * 30);
        let partner =
            self.partner.take().filter(|partner| self.can_join(id, partner, &demand.sites) && dice.percent(65));
        let level = match &partner {
            Some(partner) => demand.sites.len() - partner.within.len(),
            None => self.choose_level(&demand, |site| is_affordable(2 * site.copies, runs_at(site))),
        };
        let within = &demand.sites[level..];
        let (copies, runs) = within.first().map_or((1, 1), |site| (site.copies, runs_at(site)));
        match within.first() {
            Some(site) => self.say(&func.name, format!("compute_at({})", self.name_of(site))),
            None if func.is_output => {}
            None => self.say(&func.name, "compute_root()"),
        }
        let mut can_share = func.role != Role::External && partner.is_none();
        if !func.is_output {
            can_share &= self.storage(id, within, can_share);
        }
        if func.role == Role::External {
            return self.pass_on(
                func,
                0,
                within,
                Demand { copies, runs, beside: within.first().cloned(), ..Demand::default() },
            );
        }
        self.stages(id, within, (copies, runs), partner, can_share);
    }

    fn name_of(&self, site: &Site) -> String {
        site.text(self.funcs.iter().any(|func| func.name == site.func && func.stages.len() > 1))
    }

    fn inline(&mut self, func: &'a Func, demand: Demand) {
        if self.dice.percent(20) {
            self.say(&func.name, "compute_inline()");
        }
        for (position, stage) in func.stages.iter().enumerate() {
            let mut sites = demand.sites.clone();
            if position > 0 && self.dice.percent(30) {
                let nest = Nest::random(self.dice, stage.loops.clone(), stage.algebra, false);
                nest.directives.iter().for_each(|directive| self.say(&func.stage_name(position), directive));
                sites.splice(0..0, sites_of(func, position, &nest.loops, (demand.copies, demand.runs)));
            }
            self.pass_on(func, position, &sites, demand.clone());
        }
    }

    /// A position in the sites of `demand`; their number stands for the root.
    fn choose_level(&self, demand: &Demand, is_affordable: impl Fn(&Site) -> bool) -> usize {
        let (dice, sites) = (self.dice, &demand.sites);
        let beside = demand.beside.as_ref().and_then(|beside| sites.iter().position(|site| site.is(beside)));
        if let Some(level) = beside.filter(|_| dice.percent(if self.slides { 80 } else { 30 })) {
            return level;
        }
        let is_inside_vector = |level: usize| sites[level].of.is_concurrent && sites[level].of.most.is_some();
        let is_wanted = |&level: &usize| {
            let site = &sites[level];
            site.of.is_named()
                && is_affordable(site)
                && if self.slides { !site.of.is_concurrent } else { !is_inside_vector(level) || dice.percent(40) }
        };
        let level = dice.any((0..sites.len()).filter(is_wanted));
        level.filter(|_| dice.percent(if self.slides { 95 } else { 65 })).unwrap_or(sites.len())
    }

    fn can_join(&self, id: usize, partner: &Partner, sites: &[Site]) -> bool {
        let (func, leader) = (&self.funcs[id], partner.group[partner.group.len() - 1]);
        let level = sites.len().checked_sub(partner.within.len());
        let same_place = |site: &Site, theirs: &Site| site.is(theirs) && site.stage == theirs.stage;
        func.role != Role::External
            && func.axes == self.funcs[leader].axes
            && !self.funcs[id..=partner.group[0]].iter().any(|other| other.reads(&func.name))
            && level.is_some_and(|level| sites[level..].iter().zip(&partner.within).all(|(a, b)| same_place(a, b)))
    }

    /// Says where and how a function is stored. Returns whether it can still share loops.
    fn storage(&mut self, id: usize, within: &[Site], can_run_apart: bool) -> bool {
        let (dice, func) = (self.dice, &self.funcs[id]);
        let name = &func.name;
        // Storage cannot move out of a loop whose iterations run at once.
        let outward = |from: usize| {
            let reach =
                within[from..].iter().position(|site| site.of.is_concurrent).map_or(within.len(), |at| from + at);
            let levels = (from + 1..=reach).filter(|&level| within.get(level).is_none_or(|site| site.of.is_named()));
            if dice.percent(50) { levels.max() } else { dice.any(levels) }
        };
        let stored = outward(0).filter(|_| dice.percent(if self.slides { 90 } else { 25 }));
        if let Some(level) = stored {
            self.say(
                name,
                within.get(level).map_or("store_root()".to_owned(), |site| format!("store_at({})", self.name_of(site))),
            );
        }
        let is_async = can_run_apart && dice.percent(8);
        let hoisted = outward(stored.unwrap_or(0)).filter(|_| dice.percent(if is_async { 70 } else { 12 }));
        if let Some(level) = hoisted {
            let hoist = within.get(level).map(|site| format!("hoist_storage({})", self.name_of(site)));
            self.say(name, hoist.unwrap_or("hoist_storage_root()".to_owned()));
        }
        if is_async {
            self.say(name, "async()");
            if hoisted.is_some()
                && stored.is_none()
                && !self.slides
                && !func.axes.is_empty()
                && within[0].of.copies == 1
            {
                self.say(name, format!("ring_buffer({})", dice.within(2..=3)));
            }
        }
        let is_memoized = can_run_apart && !is_async && stored.is_none() && !self.reads_input(func) && dice.percent(50);
        if is_memoized {
            self.say(name, "memoize()");
        }
        let sliding_axis = within.first().and_then(|site| site.of.axis).filter(|axis| func.axes.contains(axis));
        if let Some(axis) = sliding_axis.filter(|_| stored.is_some() && func.role != Role::External && dice.percent(15))
        {
            self.say(
                name,
                format!("fold_storage({axis}, {})", dice.pick(&["5", "8", "9", "12", "16", "32", "80", "(n + 12)"])),
            );
        }
        self.layout(func, stored.is_none() && within.first().is_some_and(|site| site.of.most.is_some()));
        !is_async && !is_memoized
    }

    fn reads_input(&self, func: &Func) -> bool {
        func.is_input() || self.funcs.iter().any(|source| func.reads(&source.name) && self.reads_input(source))
    }

    /// `is_small` says whether its storage is likely to have a constant size.
    fn layout(&mut self, func: &Func, is_small: bool) {
        let dice = self.dice;
        let Some(axis) = dice.any(&func.axes) else { return };
        let mut order = func.axes.clone();
        dice.shuffle(&mut order);
        let directive = match dice.below(70) {
            0..=6 => format!("reorder_storage({})", order.join(", ")),
            7..=9 => format!("align_storage({axis}, {})", dice.pick(&[2, 3, 8, 16])),
            10 | 11 => format!("bound_storage({axis}, {})", dice.pick(&[12, 40, 100, 300])),
            12..=14 => format!("align_bounds({axis}, {}, {})", dice.pick(&["2", "3", "4", "8", "n"]), dice.below(2)),
            15 => format!("align_extent({axis}, {})", dice.pick(&[2, 3, 8])),
            16 => format!("bound({axis}, -200, 500)"),
            17 => format!("bound_extent({axis}, {})", dice.pick(&[16, 100])),
            18..=20 => format!("store_in({})", dice.pick(&["heap", "stack"])),
            22..=27 if is_small => "store_in(register)".to_owned(),
            21 => format!("trace_{}()", dice.pick(&["loads", "stores", "realizations"])),
            _ => return,
        };
        self.say(&func.name, directive);
    }

    /// Schedules the loops of a function that is computed inside `within`.
    fn stages(
        &mut self,
        id: usize,
        within: &[Site],
        (copies, runs): (u64, u64),
        mut partner: Option<Partner<'a>>,
        can_share: bool,
    ) {
        let (dice, func) = (self.dice, &self.funcs[id]);
        let mut group = partner.as_ref().map(|partner| partner.group.clone()).unwrap_or_default();
        let (can_share, mut leads) = (can_share || partner.is_some(), None);
        for (position, stage) in func.stages.iter().enumerate() {
            let (subject, reducing) =
                (func.stage_name(position), stage.loops.iter().take_while(|each| each.axis.is_none()).count());
            let has_every_axis =
                stage.loops[reducing..].iter().map(|each| each.axis).eq(func.axes.iter().copied().map(Some));
            let joined = partner.take().filter(|_| position == 0 || (has_every_axis && dice.percent(40)));
            let mut nest = match &joined {
                Some(partner) => partner.nest.clone(),
                None if stage.algebra == Algebra::Commutative
                    || dice.percent(self.shaped_percent / copies as usize) =>
                {
                    Nest::random(dice, stage.loops.clone(), stage.algebra, copies == 1)
                }
                None => Nest::plain(dice, stage.loops.clone()),
            };
            let is_specialized = joined.is_none() && copies == 1 && dice.percent(4);
            if is_specialized {
                self.specialize(&mut nest);
            }
            nest.directives.iter().for_each(|directive| self.say(&subject, directive));
            let loops = [&stage.loops[..if joined.is_some() { reducing } else { 0 }], &nest.loops].concat();
            let mut sites = sites_of(func, position, &loops, (copies << u32::from(is_specialized), runs));
            if let Some(partner) = &joined {
                self.share_loops(&subject, &mut sites, partner);
            }
            self.prefetch(func, position, &loops);
            let copies = sites.first().map_or(copies, |site| site.copies);
            let beside = within.first().cloned();
            self.pass_on(
                func,
                position,
                &[&sites[..], within].concat(),
                Demand { copies, runs, beside, ..Demand::default() },
            );

            let is_plain =
                joined.is_some() || (reducing == 0 && has_every_axis && stage.algebra == Algebra::Sequential);
            if can_share && is_plain && !is_specialized && !nest.loops.is_empty() {
                let own = sites_of(func, position, &nest.loops, (copies, runs));
                let offer =
                    || Partner { group: vec![id], within: within.to_vec(), nest: nest.clone(), sites: own.clone() };
                leads = leads.or((position == 0).then(offer));
                // A function's own stages can share only loops that come from one axis each.
                partner = (!nest.directives.iter().any(|directive| directive.starts_with("fuse"))).then(offer);
            }
        }
        group.push(id);
        self.partner = leads.map(|leader| Partner { group, ..leader });
    }

    fn specialize(&self, nest: &mut Nest) {
        let dice = self.dice;
        let of_buffer =
            |func: &Func| format!("{}.x.{}", func.name, dice.pick(&["extent >= 8", "stride == 1", "min == 0"]));
        let buffers = self.funcs.iter().filter(|func| (func.is_output || func.is_input()) && !func.axes.is_empty());
        let of_parameters = ["k", "k == true", "k == false", "!k", "n > 2", "n == 2", "k && n == 3"].map(str::to_owned);
        let conditions: Vec<String> = buffers.map(of_buffer).chain(of_parameters).collect();
        (0..dice.pick(&[1, 1, 1, 2])).for_each(|_| nest.specialize(&dice.pick(&conditions)));
        if dice.percent(10) {
            nest.specialize("n > 0");
            nest.directives.push("specialize_fail(\"no case applies\")".to_owned());
        }
    }

    /// Joins a stage to its partner. Their outer `sites` become the partner's, so that producers of both can go there.
    fn share_loops(&mut self, subject: &str, sites: &mut Vec<Site>, partner: &Partner) {
        let dice = self.dice;
        let Some(level) = dice.any((0..partner.sites.len()).filter(|&level| partner.sites[level].of.is_named())) else {
            return;
        };
        let (shared, align) = (&partner.sites[level..], dice.pick(&["", ", align_start", ", align_end", ", no_align"]));
        self.say(subject, format!("compute_with({}{align})", self.name_of(&shared[0])));
        sites.splice(sites.len() - shared.len().., shared.iter().cloned());
    }

    fn prefetch(&mut self, func: &Func, stage: usize, loops: &[Loop]) {
        let dice = self.dice;
        let is_read = |source: &&Func| func.stages[stage].reads.iter().any(|read| read.source == source.name);
        let source = dice.any(self.funcs.iter().filter(is_read).filter(|source| source.is_input() || dice.percent(12)));
        let named: Vec<&str> = loops.iter().filter(|each| each.is_named()).map(|each| each.name.as_str()).collect();
        if let Some((source, at)) = source.zip(dice.any(0..named.len())).filter(|_| dice.percent(6)) {
            let (from, offset) = (dice.pick(&named[at..]), dice.pick(&["1", "2", "8", "n"]));
            self.say(&func.stage_name(stage), format!("prefetch({}, {}, {from}, {offset})", source.name, named[at]));
        }
    }

    /// Adds to the demand for all that a stage reads. `own` has the stage's copies and runs.
    fn pass_on(&mut self, func: &'a Func, stage: usize, sites: &[Site], own: Demand) {
        let stage = &func.stages[stage];
        for read in &stage.reads {
            let demand = self.demands.entry(&read.source).or_default();
            demand.sites = if demand.copies == 0 { sites.to_vec() } else { intersect(&demand.sites, sites) };
            demand.copies += own.copies.max(1) * read.taps;
            demand.runs += own.runs * stage.points * read.area.max(read.taps);
            demand.beside = own.beside.clone().or(demand.beside.take());
        }
    }
}

fn sites_of(func: &Func, stage: usize, loops: &[Loop], (copies, runs): (u64, u64)) -> Vec<Site> {
    let site = |(position, each): (usize, &Loop)| Site {
        func: func.name.clone(),
        stage: Some(stage),
        of: each.clone(),
        copies: copies * loops[position..].iter().map(|outer| outer.copies).product::<u64>(),
        runs: runs * func.stages[stage].points,
    };
    loops.iter().enumerate().map(site).collect()
}
