//! Random directives for the loops of one stage.

use super::outline::{Algebra, Loop};
use crate::dice::Dice;

const TAILS: [&str; 9] = [
    "guard_with_if",
    "predicate",
    "predicate_loads",
    "predicate_stores",
    "round_up",
    "round_up_and_blend",
    "shift_inwards",
    "shift_inwards",
    "shift_inwards_and_blend",
];

const LANES: [i32; 20] = [2, 2, 3, 3, 4, 4, 4, 4, 4, 5, 7, 8, 8, 8, 8, 12, 16, 16, 32, 64];

/// Some loops, and the directives that made them so.
#[derive(Clone)]
pub(super) struct Nest<'a> {
    dice: &'a Dice,
    /// Innermost first.
    pub loops: Vec<Loop>,
    /// Each is a method call, without its stage.
    pub directives: Vec<String>,
    /// Whether the ordered loops may be rearranged after all.
    commutes: bool,
    is_atomic: bool,
    names: usize,
}

impl<'a> Nest<'a> {
    /// Loops as the algorithm has them.
    pub fn plain(dice: &'a Dice, loops: Vec<Loop>) -> Self {
        Nest { dice, loops, directives: Vec::new(), commutes: false, is_atomic: false, names: 0 }
    }

    /// `can_grow` says whether there is room for more copies of the body.
    pub fn random(dice: &'a Dice, loops: Vec<Loop>, algebra: Algebra, can_grow: bool) -> Self {
        let commutes = algebra == Algebra::Commutative;
        let is_atomic = commutes && dice.percent(40);
        let directives = Vec::from_iter(is_atomic.then(|| "atomic()".to_owned()));
        let mut nest = Nest { directives, commutes, is_atomic, ..Nest::plain(dice, loops) };
        if nest.loops.is_empty() {
            return nest;
        }
        for _ in 0..dice.pick(&[0, 0, 0, 1, 1, 1, 2, 2, 3, 5]) {
            match dice.below(12) {
                0..=4 => nest.split(dice.below(nest.loops.len())),
                5 | 6 => nest.tile(),
                7 | 8 => nest.reorder(),
                9 | 10 => nest.fuse(),
                _ => nest.rename(),
            }
        }
        if dice.percent(if is_atomic { 65 } else { 40 }) {
            nest.vectorize();
        }
        if can_grow && dice.percent(12) {
            nest.unroll();
        }
        if dice.percent(if is_atomic { 50 } else { 15 }) {
            nest.parallelize();
        }
        if dice.percent(8) {
            let policy = dice.pick(&["never", "always"]);
            let one = dice
                .any(nest.loops.iter().filter(|each| each.is_named()))
                .filter(|_| policy == "always" || dice.percent(50));
            nest.directives.push(
                one.map_or(format!("partition_all({policy})"), |one| format!("partition({}, {policy})", one.name)),
            );
        }
        nest.directives.extend(dice.percent(3).then(|| "stream_stores()".to_owned()));
        nest
    }

    fn new_name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn tail(&self) -> String {
        if self.dice.percent(55) { format!(", {}", self.dice.pick(&TAILS)) } else { String::new() }
    }

    /// Puts an inner loop at `position`, inside what is left of the old one.
    fn divide(&mut self, position: usize, name: String, size: Option<i32>) {
        let old = &mut self.loops[position];
        let inner = Loop { name, most: size, ..old.clone() };
        old.most = old.most.map(|most| size.map_or(most, |size| (most + size - 1) / size));
        self.loops.insert(position, inner);
    }

    fn split(&mut self, position: usize) {
        let (dice, old) = (self.dice, self.loops[position].name.clone());
        let stem = self.loops[position].axis.unwrap_or("r");
        let outer =
            if dice.percent(50) && !old.contains('.') { old.clone() } else { self.new_name(&format!("{stem}o")) };
        let inner = self.new_name(&format!("{stem}i"));
        let size = dice.percent(88).then(|| dice.pick(&[1, 2, 2, 3, 3, 4, 4, 5, 8, 8, 16]));
        let factor = size.map_or_else(|| dice.pick(&["n", "(n + 2)"]).to_owned(), |size| size.to_string());
        self.directives.push(format!("split({old}, {outer}, {inner}, {factor}{})", self.tail()));
        self.loops[position].name = outer;
        self.divide(position, inner, size);
    }

    fn tile(&mut self) {
        if let Some(first) = self.loops.windows(2).position(|pair| self.can_swap(&pair[0], &pair[1])) {
            self.split(first + 1);
            self.split(first);
            self.loops.swap(first + 1, first + 2);
            self.state_order();
        }
    }

    fn can_swap(&self, a: &Loop, b: &Loop) -> bool {
        self.commutes || !a.is_ordered || !b.is_ordered
    }

    fn reorder(&mut self) {
        let mut ordered = self.loops.clone().into_iter().filter(|each| each.is_ordered);
        self.dice.shuffle(&mut self.loops);
        for each in self.loops.iter_mut().filter(|each| each.is_ordered && !self.commutes) {
            *each = ordered.next().expect("shuffling keeps their number");
        }
        self.state_order();
    }

    fn state_order(&mut self) {
        let names: Vec<&str> = self.loops.iter().map(|each| each.name.as_str()).collect();
        self.directives.push(format!("reorder({})", names.join(", ")));
    }

    fn fuse(&mut self) {
        let Some(mut inner) = self.dice.any(0..self.loops.len() - 1) else { return };
        let mut outer = inner + 1;
        if self.dice.percent(20) && self.can_swap(&self.loops[inner], &self.loops[outer]) {
            (inner, outer) = (outer, inner);
        }
        let (a, b, name) = (self.loops[inner].clone(), self.loops[outer].clone(), self.new_name("t"));
        self.directives.push(format!("fuse({}, {}, {name})", a.name, b.name));
        let most = a.most.zip(b.most).and_then(|(a, b)| a.checked_mul(b));
        self.loops[inner] = Loop { name, axis: a.axis.or(b.axis), is_ordered: a.is_ordered || b.is_ordered, most, ..a };
        self.loops.remove(outer);
    }

    fn rename(&mut self) {
        let (position, name) = (self.dice.below(self.loops.len()), self.new_name("v"));
        self.directives.push(format!("rename({}, {name})", self.loops[position].name));
        self.loops[position].name = name;
    }

    /// The loops that have a name and still run serially, less those that would race if `concurrently`.
    fn candidates(&self, concurrently: bool) -> Vec<usize> {
        let is_free = |each: &Loop| each.is_named() && !each.is_concurrent && each.copies == 1;
        let is_safe = |each: &Loop| !concurrently || !each.is_ordered || self.is_atomic;
        (0..self.loops.len()).filter(|&at| is_free(&self.loops[at]) && is_safe(&self.loops[at])).collect()
    }

    /// Marks a whole loop no longer than `limit`, or else `size` iterations of it. Returns the marked loop.
    fn mark(&mut self, verb: &str, position: usize, size: i32, limit: i32) -> &mut Loop {
        let name = self.loops[position].name.clone();
        if self.loops[position].most.is_some_and(|most| most <= limit) && self.dice.percent(70) {
            self.directives.push(format!("{verb}({name})"));
        } else {
            self.directives.push(format!("{verb}({name}, {size}{})", self.tail()));
            self.divide(position, String::new(), Some(size));
        }
        &mut self.loops[position]
    }

    fn vectorize(&mut self) {
        let (dice, candidates) = (self.dice, self.candidates(true));
        if let Some(&position) = if dice.percent(80) { candidates.first() } else { dice.any(&candidates) } {
            self.mark("vectorize", position, dice.pick(&LANES), 64).is_concurrent = true;
        }
    }

    fn unroll(&mut self) {
        if let Some(position) = self.dice.any(self.candidates(false)) {
            let unrolled = self.mark("unroll", position, self.dice.pick(&[2, 2, 3]), 4);
            unrolled.copies = unrolled.most.unwrap_or(1).max(2) as u64;
        }
    }

    fn parallelize(&mut self) {
        let (dice, candidates) = (self.dice, self.candidates(true));
        let Some(&position) = (if dice.percent(60) { candidates.last() } else { dice.any(&candidates) }) else {
            return;
        };
        let (name, in_tasks) = (self.loops[position].name.clone(), dice.percent(30));
        let size = if in_tasks { format!(", {}{}", dice.pick(&["2", "3", "n"]), self.tail()) } else { String::new() };
        self.directives.push(format!("parallel({name}{size})"));
        if in_tasks {
            self.divide(position, String::new(), None);
        }
        self.loops[position + usize::from(in_tasks)].is_concurrent = true;
    }

    /// Adds a branch for calls in which `condition` holds, in which the loops keep their names.
    pub fn specialize(&mut self, condition: &str) {
        let mut branch = Nest { directives: Vec::new(), ..self.clone() };
        match self.dice.below(3) {
            0 if !self.loops.iter().any(|each| each.is_concurrent) => branch.vectorize(),
            1 => branch.unroll(),
            _ => {}
        }
        // What is stored outside a loop must be safe in every branch.
        if let Some(vector) = branch.loops.iter().position(|each| each.is_concurrent) {
            let last = self.loops.len() - 1;
            self.loops[vector.min(last)].is_concurrent = true;
        }
        let rest: String = branch.directives.iter().map(|directive| format!(".{directive}")).collect();
        self.directives.push(format!("specialize({condition}){rest}"));
    }
}

impl Loop {
    /// The inner loop that `vectorize(x, 8)` makes cannot be named.
    pub fn is_named(&self) -> bool {
        !self.name.is_empty()
    }
}
