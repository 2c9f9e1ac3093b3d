//! The loops of one stage, as its directives have split, fused, ordered and marked them.

use super::Given;
use crate::graph::{Func, FuncId};
use sylvite_ir::{ExprId, Ir, Partition, VarId};
use sylvite_lang::schedule::{Align, Name, OUTERMOST, Run, Tail};
use sylvite_runtime::{Error, Location, Result};

const MOST_SPLITS: usize = 64;

/// A counter from 0: a variable of the definition, or one that a split or fusion made. Names are only for lookup.
pub(crate) type Slot = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Split {
    /// `old = outer * factor + inner`
    Split { old: Slot, outer: Slot, inner: Slot, factor: ExprId, tail: Tail },
    /// `fused = outer * (the extent of inner) + inner`
    Fuse { inner: Slot, outer: Slot, fused: Slot },
}

/// One loop.
#[derive(Clone, Debug)]
pub(crate) struct Dim {
    pub slot: Slot,
    pub name: Name,
    pub run: Run,
    pub partition: Partition,
    /// Where the user said how it runs.
    pub location: Location,
}

#[derive(Clone, Debug)]
pub(crate) struct Prefetch {
    pub source: FuncId,
    pub at: Name,
    pub from: Name,
    pub offset: ExprId,
    pub location: Location,
}

#[derive(Clone, Debug)]
pub(crate) struct FusedWith {
    pub func: FuncId,
    pub stage: usize,
    pub var: Name,
    pub align: Align,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Loops {
    /// The definition's own variables.
    pub roots: Vec<(Slot, VarId)>,
    /// In the order they were made.
    pub splits: Vec<Split>,
    /// Innermost first.
    pub dims: Vec<Dim>,
    /// For each slot, whether it comes from a reduction variable.
    pub reduces: Vec<bool>,
    /// The loops whose order matters, as the algorithm has them, innermost first. It is `None` once two of them
    /// have been fused out of that order.
    pub sequence: Option<Vec<Slot>>,
    /// For each slot, whether its order matters.
    pub ordered: Vec<bool>,
    /// Where the loops were last reordered or fused.
    pub reordered: Option<Location>,
    /// Whether the proof that the order of updates does not matter is skipped.
    pub atomic: Option<Given<bool>>,
    pub allow_races: bool,
    pub stream: bool,
    pub prefetches: Vec<Prefetch>,
    pub fused_with: Option<Given<FusedWith>>,
    /// Tried in order. These loops serve the calls that meet none of the conditions.
    pub specializations: Vec<(ExprId, Loops)>,
    /// Refuses those calls instead.
    pub otherwise_fail: Option<Given<String>>,
}

impl Loops {
    /// Reduction variables innermost, then the pure variables, all serial.
    pub fn new(ir: &Ir, func: &Func, stage: usize) -> Loops {
        let mut loops = Loops { sequence: Some(Vec::new()), ..Loops::default() };
        let definition = &func.stages[stage];
        for axis in &definition.domain {
            loops.add_root(
                ir,
                axis.var,
                true,
                !super::legality::is_independent(ir, func, stage, axis.var),
                &definition.location,
            );
        }
        for axis in (0..func.rank()).filter(|&axis| func.axis_is_pure(ir, stage, axis)) {
            loops.add_root(ir, func.vars[axis], false, false, &definition.location);
        }
        loops
    }

    /// Adds an outermost loop over `var`.
    pub fn add_root(&mut self, ir: &Ir, var: VarId, reduces: bool, ordered: bool, location: &Location) {
        let slot = self.new_slot(reduces, ordered);
        self.roots.push((slot, var));
        let (name, location) = (ir.var_info(var).name, location.clone());
        self.dims.push(Dim { slot, name, run: Run::Serial, partition: Partition::Auto, location });
        self.sequence.iter_mut().filter(|_| ordered).for_each(|sequence| sequence.push(slot));
    }

    /// Adds the [`OUTERMOST`] loop if `name` asks for it. Most stages never have one.
    pub fn provide(&mut self, name: &str, location: &Location) {
        if name == OUTERMOST && self.find(name).is_err() {
            let (slot, location) = (self.new_slot(false, false), location.clone());
            self.dims.push(Dim { slot, name: name.into(), run: Run::Serial, partition: Partition::Auto, location });
        }
        self.specializations.iter_mut().for_each(|(_, loops)| loops.provide(name, location));
    }

    fn new_slot(&mut self, reduces: bool, ordered: bool) -> Slot {
        self.reduces.push(reduces);
        self.ordered.push(ordered);
        self.reduces.len() - 1
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.dims.iter().position(|dim| *dim.name == *name)
    }

    /// The position of the loop of this name. A domain with one axis stands for that axis.
    pub fn find(&self, name: &str) -> Result<usize> {
        let only_axis =
            || self.position(&format!("{name}.x")).filter(|_| self.position(&format!("{name}.y")).is_none());
        self.position(name).or_else(only_axis).ok_or_else(|| {
            let names: Vec<_> = self.dims.iter().map(|dim| &*dim.name).collect();
            Error::new(format!("there is no loop `{name}`"))
                .help(format!("its loops are, innermost first: {}", names.join(", ")))
        })
    }

    fn check_unused(&self, name: &str) -> Result<()> {
        match self.position(name) {
            Some(_) => Err(Error::new(format!("there is already a loop `{name}`")).help("use a new name")),
            None => Ok(()),
        }
    }

    /// Returns the position of the inner loop; the outer one is next.
    pub fn split(&mut self, old: &str, outer: Name, inner: Name, factor: ExprId, tail: Tail) -> Result<usize> {
        if self.splits.len() >= MOST_SPLITS {
            return Err(Error::new(format!("a stage can have at most {MOST_SPLITS} splits and fusions")));
        }
        let position = self.find(old)?;
        let dim = self.dims.remove(position);
        let (old, reduces, ordered) = (dim.slot, self.reduces[dim.slot], self.ordered[dim.slot]);
        let [outer_slot, inner_slot] = [outer, inner].map(|name| {
            self.check_unused(&name)?;
            let slot = self.new_slot(reduces, ordered);
            self.dims.insert(position, Dim { slot, name, ..dim.clone() });
            Ok::<_, Error>(slot)
        });
        let (outer, inner) = (outer_slot?, inner_slot?);
        self.splits.push(Split::Split { old, outer, inner, factor, tail });
        if let Some(sequence) = &mut self.sequence
            && let Some(place) = sequence.iter().position(|&slot| slot == old)
        {
            sequence.splice(place..=place, [inner, outer]);
        }
        Ok(position)
    }

    pub fn fuse(&mut self, inner: &str, outer: &str, name: Name) -> Result<()> {
        let outer = self.dims.remove(self.find(outer)?).slot;
        let position = self.find(inner)?;
        let dim = self.dims.remove(position);
        self.check_unused(&name)?;
        let inner = dim.slot;
        let fused =
            self.new_slot(self.reduces[inner] || self.reduces[outer], self.ordered[inner] || self.ordered[outer]);
        self.dims.insert(position, Dim { slot: fused, name, ..dim });
        self.splits.push(Split::Fuse { inner, outer, fused });
        self.sequence = self.sequence.take().and_then(|mut sequence| {
            match [inner, outer].map(|slot| sequence.iter().position(|&other| other == slot)) {
                [Some(a), Some(b)] => drop(sequence.splice(a..=(b == a + 1).then_some(b)?, [fused])),
                [Some(only), None] | [None, Some(only)] => sequence[only] = fused,
                [None, None] => {}
            }
            Some(sequence)
        });
        Ok(())
    }

    pub fn rename(&mut self, old: &str, new: Name) -> Result<()> {
        let position = self.find(old)?;
        if *new != *old {
            self.check_unused(&new)?;
        }
        self.dims[position].name = new;
        Ok(())
    }

    pub fn reorder(&mut self, order: &[Name]) -> Result<()> {
        let positions = order.iter().map(|name| self.find(name)).collect::<Result<Vec<_>>>()?;
        permute(&mut self.dims, &positions)
    }

    /// Whether the loops whose order matters are still in the algorithm's order.
    pub fn keeps_order(&self) -> bool {
        let actual = self.dims.iter().map(|dim| dim.slot).filter(|&slot| self.ordered[slot]);
        self.sequence.as_ref().is_some_and(|sequence| actual.eq(sequence.iter().copied()))
    }

    /// Whether iterations of a loop that runs this way can update the same element.
    pub fn collides(&self, run: Run) -> bool {
        self.dims.iter().any(|dim| dim.run == run && self.ordered[dim.slot])
    }

    /// These loops and those of every specialization, at any depth.
    pub fn alternatives(&self) -> Vec<&Loops> {
        let mut all = vec![self];
        all.extend(self.specializations.iter().flat_map(|(_, loops)| loops.alternatives()));
        all
    }

    pub fn describe(&self) -> String {
        let dim = |dim: &Dim| {
            if dim.run == Run::Serial {
                dim.name.to_string()
            } else {
                format!("{} {:?}", dim.name, dim.run).to_lowercase()
            }
        };
        if self.dims.is_empty() {
            String::new()
        } else {
            format!(" for {}", self.dims.iter().rev().map(dim).collect::<Vec<_>>().join(", "))
        }
    }
}

/// Puts the items at `positions` in that order, in the places that they occupy.
pub(super) fn permute<T: Clone>(items: &mut [T], positions: &[usize]) -> Result<()> {
    let mut places = positions.to_vec();
    places.sort_unstable();
    if places.windows(2).any(|pair| pair[0] == pair[1]) {
        return Err(Error::new("a name is listed twice"));
    }
    let moved: Vec<T> = positions.iter().map(|&position| items[position].clone()).collect();
    places.into_iter().zip(moved).for_each(|(place, item)| items[place] = item);
    Ok(())
}
