//! A random graph of functions.

use super::outline::{AXES, Func, Read, Role, Stage};
use super::reads::Reading;
use super::values::{Mixer, any_integer, any_type, constant};
use crate::dice::Dice;
use sylvite_ir::Type;

const BOUNDARIES: [&str; 6] =
    ["repeat_edge", "repeat_edge", "repeat_image", "mirror_image", "mirror_interior", "constant_exterior"];

pub(super) struct Algorithm<'a> {
    pub dice: &'a Dice,
    pub lines: Vec<String>,
    /// Each is after those that it reads.
    pub funcs: Vec<Func>,
    /// The rank of most functions.
    pub rank: usize,
    /// Whether each point reads only points near it, so that a far origin costs nothing.
    pub is_local: bool,
    /// How many reads so far multiply the size of their source.
    pub enlargements: usize,
    pub domains: usize,
    /// Whether a domain's size comes with the call.
    pub has_open_domain: bool,
    pub irregular_percent: usize,
    pub exotic_percent: usize,
    usual_type: Type,
    scalar_type: Type,
    /// An external stage fails wherever its source does, even at points that no result needs. So a program has
    /// either `require` or external stages.
    can_require: bool,
}

impl<'a> Algorithm<'a> {
    pub fn new(dice: &'a Dice) -> Self {
        let mut algorithm = Algorithm {
            dice,
            lines: Vec::new(),
            funcs: Vec::new(),
            rank: dice.pick(&[1, 1, 2, 2, 2, 2, 2, 2, 2, 3]),
            is_local: true,
            enlargements: 0,
            domains: 0,
            has_open_domain: false,
            irregular_percent: dice.pick(&[0, 10, 30, 60]),
            exotic_percent: dice.pick(&[0, 20, 50, 90]),
            usual_type: any_type(dice),
            scalar_type: any_type(dice),
            can_require: dice.percent(40),
        };
        algorithm
            .lines
            .extend(["n: i32", "k: bool", &format!("s: {}", algorithm.scalar_type)].map(|p| format!("param {p}")));
        algorithm.build(dice.pick(&[2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 4, 4, 4, 4, 5, 5, 6, 7, 8]));
        algorithm
    }

    fn build(&mut self, count: usize) {
        let dice = self.dice;
        let (update_percent, mut unread) = (dice.pick(&[0, 0, 20, 50]), vec![self.input()]);
        let mut sources = Vec::new();
        for position in 0..count {
            let is_last = position + 1 == count;
            // A sibling reads what the function before it did, so the two can share loops.
            let is_sibling = position > 0 && dice.percent(if is_last { 6 } else { 35 });
            if !is_sibling {
                sources = std::mem::take(&mut unread);
            }
            let mut reads = if is_sibling && dice.percent(25) { Vec::new() } else { sources.clone() };
            let is_readable = |&id: &usize| self.funcs[id].role != Role::BoundedInput && !reads.contains(&id);
            match dice.below(10) {
                0 | 1 if !is_sibling => reads.extend(dice.any((0..self.funcs.len()).filter(is_readable))),
                2 if self.funcs.iter().filter(|func| func.is_input()).count() < 3 => reads.push(self.input()),
                _ => {}
            }
            let name = format!("f{position}");
            match reads[..] {
                [source] if !self.can_require && dice.percent(5) => self.external(name, source),
                [source] if !is_last && !self.funcs[source].is_input() && dice.percent(4) => {
                    self.boundary(name, source)
                }
                _ => self.function(name, &reads, is_last, dice.percent(update_percent)),
            }
            unread.push(self.funcs.len() - 1);
        }
        unread.extend(dice.any(0..self.funcs.len()).filter(|&id| !self.funcs[id].is_input() && dice.percent(12)));
        unread.iter().for_each(|&id| self.funcs[id].is_output = true);
        let outputs = self.funcs.iter().rev().filter(|func| func.is_output);
        self.lines.extend(outputs.map(|func| format!("output {}", func.name)));
    }

    fn some_type(&self) -> Type {
        if self.dice.percent(65) { self.usual_type } else { any_type(self.dice) }
    }

    fn some_axes(&self, odd_percent: usize) -> Vec<&'static str> {
        AXES[..if self.dice.percent(odd_percent) { self.dice.pick(&[0, 1, 1, 1, 2, 2, 3]) } else { self.rank }].to_vec()
    }

    fn add(&mut self, name: String, axes: Vec<&'static str>, types: &[Type], role: Role, reads: Vec<Read>) {
        let (stages, types) = (vec![Stage::pure(&axes, reads)], types.iter().map(|ty| ty.element()).collect());
        self.funcs.push(Func { name, axes, types, role, stages, is_output: false });
    }

    /// Declares an input, and returns the function through which it is read.
    fn input(&mut self) -> usize {
        let id = self.funcs.len();
        let (name, axes, ty) = (format!("in{id}"), self.some_axes(if id == 0 { 0 } else { 35 }), self.some_type());
        self.lines.push(format!("input {name}: {ty}[{}]", axes.join(", ")));
        let is_bounded = !axes.is_empty() && self.dice.percent(35);
        self.add(name, axes, &[ty], if is_bounded { Role::BoundedInput } else { Role::FittedInput }, Vec::new());
        if is_bounded {
            self.boundary(format!("edge{id}"), id);
        }
        self.funcs.len() - 1
    }

    fn boundary(&mut self, name: String, source: usize) {
        let (dice, source) = (self.dice, self.funcs[source].clone());
        let (kind, mut args) = (dice.pick(&BOUNDARIES), vec![source.name.clone()]);
        if kind == "constant_exterior" {
            args.push(format!(
                "({})",
                Vec::from_iter(source.types.iter().map(|&ty| constant(dice, ty.into()))).join(", ")
            ));
        }
        if !source.is_input() {
            let range = |_| dice.pick(&["()", "(0, 8)", "(-1, 5)", "(2, 1)", "(n, 13)", "(0, (n + 3))"]).to_owned();
            args.extend(source.axes.iter().map(range));
            self.is_local = false;
        }
        if source.axes.is_empty() {
            self.lines.push(format!("{name}() = {}()", source.name));
        } else {
            self.lines.push(format!("{name} = {kind}({})", args.join(", ")));
        }
        let read = Read { source: source.name.clone(), taps: 1, area: if kind.ends_with("edge") { 1 } else { 30 } };
        let stages = vec![Stage::pure(&source.axes, vec![read])];
        self.funcs.push(Func { name, role: Role::Boundary, stages, ..source });
    }

    fn external(&mut self, name: String, source: usize) {
        let (source, ty) = (self.funcs[source].clone(), any_integer(self.dice));
        let corner = |sign| Vec::from_iter(source.axes.iter().map(|axis| format!("{axis} {sign} 1"))).join(", ");
        let [low, high] = ['-', '+'].map(|sign| format!("{}({})[0]", source.name, corner(sign)));
        self.lines.push(format!("extern {name}({}): {ty} = diagonal({low}, {high}, n)", source.axes.join(", ")));
        self.add(name, source.axes, &[ty], Role::External, vec![Read { source: source.name, taps: 2, area: 9 }]);
    }

    /// Makes expressions from what was read, the coordinates and the parameters.
    pub fn mixer(&self, reading: &Reading, here: &[String]) -> Mixer<'a> {
        let mut leaves = [&reading.values[..]; 3].concat();
        leaves.extend(here.iter().map(|at| (at.clone(), Type::I32)));
        let parameters = [("n", Type::I32), ("k", Type::BOOL), ("s", self.scalar_type)];
        leaves.push(self.dice.pick(&parameters.map(|(name, ty)| (name.to_owned(), ty))));
        Mixer { dice: self.dice, leaves }
    }

    /// A value that depends on all that was read.
    pub fn blend(&self, reading: &Reading, here: &[String], ty: Type) -> String {
        let mut parts = reading.values.clone();
        let chance = if parts.is_empty() { 100 } else { 10 };
        parts.extend(here.iter().filter(|_| self.dice.percent(chance)).map(|at| (at.clone(), Type::I32)));
        self.mixer(reading, here).blend(&parts, ty, self.exotic_percent)
    }

    fn function(&mut self, name: String, sources: &[usize], is_last: bool, has_updates: bool) {
        let dice = self.dice;
        let axes = self.some_axes(if is_last {
            4
        } else if has_updates {
            25
        } else {
            5
        });
        let types: Vec<Type> =
            (0..if dice.percent(12) { dice.pick(&[2, 2, 3]) } else { 1 }).map(|_| self.some_type()).collect();
        if has_updates {
            self.add(name, axes, &types, Role::Plain, Vec::new());
            return self.define_with_updates(sources, is_last);
        }
        let (here, mut reading) = (Vec::from_iter(axes.iter().map(|axis| axis.to_string())), Reading::default());
        for &source in sources {
            if dice.percent(7) {
                self.reduce_inline(&mut reading, source, &here);
            } else {
                self.read(&mut reading, source, &here, if sources.len() > 1 { 2 } else { 4 });
            }
        }
        let values =
            types.iter().map(|&ty| self.with_effect(self.blend(&reading, &here, ty), ty, &reading, &here, is_last));
        self.lines.push(format!("{name}({}) = {}", axes.join(", "), tuple(values.collect())));
        self.add(name, axes, &types, Role::Plain, reading.reads);
    }

    fn with_effect(&self, value: String, ty: Type, reading: &Reading, here: &[String], is_last: bool) -> String {
        let (dice, shown) = (self.dice, here.first().map_or("n", String::as_str));
        match dice.below(100) {
            0..=6 if self.can_require => {
                let of_data = reading.values.first().map(|value| format!("(u8({}) != 77)", value.0));
                let of_place = format!("({shown} != {})", dice.within(-3..=30));
                let condition = dice.any([of_place, "(n != 4)".to_owned()].into_iter().chain(of_data));
                format!("require({}, {value}, \"at {{}}\", {shown})", condition.expect("there are some"))
            }
            7 => format!("print_when(({shown} == 3), {value}, \"at {{}}\", {shown})"),
            // Only an output that nothing reads holds a known value where it is undefined.
            8..=11 if is_last => {
                format!("select({}, {value}, undef({ty}))", self.mixer(reading, here).expression(Type::BOOL, 1))
            }
            _ => value,
        }
    }
}

pub(super) fn tuple(values: Vec<String>) -> String {
    if values.len() == 1 { values.concat() } else { format!("({})", values.join(", ")) }
}
