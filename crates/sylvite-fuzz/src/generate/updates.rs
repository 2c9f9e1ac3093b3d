//! Reductions, scans, histograms, scatters and other updates.

use super::algorithm::{Algorithm, tuple};
use super::outline::{Algebra, Func, Loop, Role, Stage};
use super::reads::{Reading, shifted};
use super::values::constant;
use sylvite_ir::Type;

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// Folds a window into each point.
    Reduction,
    /// Finds where in a window the least or greatest value is.
    Search,
    /// Folds values into places that depend on data.
    Histogram,
    /// Runs along an axis, from each point to the next.
    Scan,
    /// Overwrites places that depend on the domain.
    Scatter,
    /// Has no domain.
    Pointwise,
}

#[derive(Default)]
struct Domain {
    name: String,
    loops: Vec<Loop>,
    points: u64,
}

impl Algorithm<'_> {
    /// Declares a domain. A `long` one runs along an image, and a short one over a window.
    fn domain(&mut self, rank: usize, long: bool) -> Domain {
        let dice = self.dice;
        let mut domain = Domain { name: format!("r{}", self.domains), loops: Vec::new(), points: 1 };
        let mut ranges = Vec::new();
        for axis in &["x", "y", "z"][..rank] {
            let image = dice.any(self.funcs.iter().filter(|func| func.role == Role::BoundedInput));
            let most =
                if domain.points == 1 && (long || dice.percent(20)) { dice.within(5..=17) } else { dice.within(1..=3) };
            let (range, most, points) = match (dice.below(16), image) {
                (0, _) if dice.percent(30) => ("(0, 0)".to_owned(), Some(1), 1),
                (1 | 2, _) => (dice.pick(&["(0, n)", "(n, (n + 3))", "((-n), ((2 * n) + 1))"]).to_owned(), None, 4),
                (3..=6, Some(Func { name, .. })) if long && domain.points == 1 => {
                    (format!("({name}.x.min, {name}.x.extent)"), None, 12)
                }
                _ => (format!("({}, {most})", dice.pick(&[0, 0, -1, 1, 2])), Some(most), most),
            };
            self.has_open_domain |= most.is_none();
            ranges.push(range);
            domain.loops.push(Loop::reducing(format!("{}.{axis}", domain.name), most));
            domain.points *= points as u64;
        }
        self.domains += 1;
        self.lines.push(format!("domain {} = {}", domain.name, ranges.join(", ")));
        domain
    }

    /// Adds a value such as `sum(...)` over a window of `source`.
    pub fn reduce_inline(&mut self, reading: &mut Reading, source: usize, here: &[String]) {
        let (dice, mut inner) = (self.dice, Reading::default());
        let domain = self.domain(dice.pick(&[1, 1, 2]), false);
        self.read(&mut inner, source, &window(here, &domain), 1);
        let ((value, ty), name) = (inner.values.remove(0), &domain.name);
        reading.values.push(match dice.pick(&["sum", "sum", "product", "minimum", "maximum", "argmin", "argmax"]) {
            search if search.starts_with("arg") => (format!("{search}({name}, {value})[0]"), Type::I32),
            fold => (format!("{fold}({name}, {value})"), ty),
        });
        inner.reads[0].area *= domain.points;
        inner.reads[0].taps += 1;
        reading.reads.extend(inner.reads);
    }

    /// Defines the newest function, whose first update reads `sources`.
    pub fn define_with_updates(&mut self, sources: &[usize], is_last: bool) {
        use Shape::*;
        let (dice, mut func) = (self.dice, self.funcs.pop().expect("it was added"));
        let choices: &[Shape] = match func.axes.len() {
            0 => &[Reduction, Search],
            _ => &[
                Reduction, Reduction, Reduction, Search, Histogram, Histogram, Scan, Scan, Scatter, Pointwise,
                Pointwise,
            ],
        };
        let mut shapes = vec![dice.pick(choices)];
        if shapes[0] == Search {
            func.types = vec![Type::I32.element(), func.types[0]];
        }
        let types: Vec<Type> = func.types.iter().map(|&ty| ty.into()).collect();
        // Sums of small whole numbers are exact in any order, so long as no other stage adds a fraction.
        let is_whole = matches!(types[..], [Type::F32 | Type::F64])
            && matches!(shapes[0], Reduction | Histogram)
            && dice.percent(60);
        while !is_whole && !func.axes.is_empty() && shapes.len() < 3 && dice.percent(25) {
            shapes.push(dice.pick(&[Reduction, Histogram, Scan, Scatter, Pointwise, Pointwise]));
        }

        let (here, mut reading) = (Vec::from_iter(func.axes.iter().map(|axis| axis.to_string())), Reading::default());
        if let Some(&source) =
            sources.first().filter(|_| dice.percent(if matches!(shapes[0], Scatter | Scan) { 80 } else { 30 }))
        {
            self.read(&mut reading, source, &here, 1);
        }
        let in_place = is_last && !is_whole && dice.percent(10);
        let first = |&ty: &Type| match ty {
            _ if in_place => format!("undef({ty})"),
            _ if is_whole => format!("cast({ty}, cast(u8, {}))", self.blend(&reading, &here, Type::U8)),
            _ if reading.values.is_empty() && dice.percent(60) => format!("cast({ty}, {})", dice.below(3)),
            _ => format!("cast({ty}, {})", self.blend(&reading, &here, ty)),
        };
        let values = tuple(types.iter().map(first).collect());
        self.lines.push(format!("{}({}) = {values}", func.name, here.join(", ")));
        func.stages[0].reads = if in_place { Vec::new() } else { reading.reads };
        for (position, shape) in shapes.into_iter().enumerate() {
            let sources = if position == 0 { sources } else { &sources[..dice.below(2).min(sources.len())] };
            let stage = self.update(&func, shape, sources, is_whole);
            func.stages.push(stage);
        }
        self.funcs.push(func);
    }

    fn update(&mut self, func: &Func, shape: Shape, sources: &[usize], is_whole: bool) -> Stage {
        let dice = self.dice;
        let mut domain = match shape {
            Shape::Pointwise => Domain { points: 1, ..Domain::default() },
            Shape::Scan => self.domain(dice.pick(&[1, 1, 1, 2]), true),
            _ => self.domain(dice.pick(&[1, 1, 1, 1, 2, 2, 2, 3]), !matches!(shape, Shape::Reduction | Shape::Search)),
        };
        let mut at: Vec<String> = func.axes.iter().map(|axis| axis.to_string()).collect();
        let (mut here, axis) = (at.clone(), dice.below(at.len().clamp(1, 2)));
        match shape {
            Shape::Reduction | Shape::Search => here = window(&at, &domain),
            Shape::Pointwise if dice.percent(60) => {}
            Shape::Pointwise => here[axis] = dice.pick(&["0", "2", "n"]).to_owned(),
            _ => {
                here[axis] = domain.loops[0].name.clone();
                if shape == Shape::Scan && dice.percent(30) {
                    here[axis] = format!("(9 - {})", here[axis]);
                }
                here.extend(domain.loops[1..].iter().map(|other| other.name.clone()));
            }
        }
        let mut reading = Reading::default();
        sources.iter().for_each(|&source| self.read(&mut reading, source, &here, dice.pick(&[1, 1, 2])));
        match shape {
            Shape::Reduction | Shape::Search => {}
            Shape::Histogram => at[axis] = self.index(&reading.values, &here, at.len() == 1 && dice.percent(30)),
            Shape::Scatter if dice.percent(40) => at[axis] = self.index(&reading.values, &here, false),
            Shape::Scatter => {
                at[axis] = shifted(&format!("({} * {})", here[axis], dice.pick(&[1, 1, 2, -1])), dice.within(0..=2));
                domain.loops[0].is_ordered = false;
            }
            Shape::Scan | Shape::Pointwise => at[axis] = here[axis].clone(),
        }

        let (mut value, algebra) = self.new_values(func, shape, (&at, axis), &here, &reading, is_whole);
        if !domain.loops.is_empty() {
            value += &format!(" for {}", domain.name);
        }
        if dice.percent(25) {
            let of_place = format!("(({} + {}) % 3) != 1", dice.pick(&here), dice.pick(&here));
            let of_data = self.mixer(&reading, &here).expression(Type::BOOL, 1);
            value += &format!(
                " where {}",
                dice.pick(&[format!("({of_place})"), format!("({} < (n + 4))", here[0]), of_data])
            );
        }
        self.lines.push(format!("{}({}) = {value}", func.name, at.join(", ")));
        let pure = func.axes.iter().zip(&at).filter(|(axis, at)| axis == at).map(|(axis, _)| Loop::pure(axis));
        let loops: Vec<Loop> = domain.loops.into_iter().chain(pure).collect();
        self.is_local &= matches!(shape, Shape::Reduction | Shape::Search);
        Stage { loops, reads: reading.reads, points: domain.points, algebra }
    }

    /// What an update stores at the coordinates `at`, of which `axis` need not be pure.
    fn new_values(
        &self,
        func: &Func,
        shape: Shape,
        (at, axis): (&[String], usize),
        here: &[String],
        reading: &Reading,
        is_whole: bool,
    ) -> (String, Algebra) {
        let (dice, count) = (self.dice, func.types.len());
        let own = |at: &[String], value: usize| {
            let pick = if count > 1 { format!("[{value}]") } else { String::new() };
            (format!("{}({}){pick}", func.name, at.join(", ")), Type::from(func.types[value]))
        };
        if shape == Shape::Search {
            let ((place, _), (best, ty)) = (own(at, 0), own(at, 1));
            let (found, order) = (self.blend(reading, here, ty), dice.pick(&["<", ">"]));
            let values = format!("select(({found} {order} {best}), ({}, {found}), ({place}, {best}))", here[0]);
            // A NaN that comes first wins, and comparing bools takes casts that hide the search.
            return (values, if ty.is_integer() { Algebra::Associative } else { Algebra::Sequential });
        }
        let mut algebra = Algebra::Commutative;
        let new_value = |value: usize| {
            let (old, ty) = own(at, value);
            if matches!(shape, Shape::Reduction | Shape::Histogram) && (is_whole || dice.percent(88)) {
                let operand = self.blend(reading, here, if is_whole { Type::U8 } else { ty });
                let operators: &[&str] = match ty {
                    Type::BOOL => &["^", "^", "|", "&"],
                    _ if ty.is_float() => &["+", "+", "-", "*", "min", "max"],
                    _ => &["+", "+", "+", "+", "-", "*", "^", "|", "&", "min", "max"],
                };
                return match dice.pick(operators) {
                    _ if is_whole => format!("({old} + cast({ty}, cast(u8, {operand})))"),
                    name @ ("min" | "max") => format!("{name}({old}, {operand})"),
                    "*" if ty.is_integer() => format!("({old} * ({operand} | 1))"),
                    operator => {
                        algebra = if ty.is_float() { Algebra::Sequential } else { algebra };
                        format!("({old} {operator} {operand})")
                    }
                };
            }
            algebra = Algebra::Sequential;
            let (mut parts, mut from) = (reading.values.clone(), at.to_vec());
            if shape == Shape::Scan {
                from[axis] = shifted(&at[axis], dice.pick(&[-1, -1, -1, 1, -2]));
            }
            if shape != Shape::Scatter || dice.percent(30) {
                parts.insert(0, own(&from, dice.below(count)));
            }
            parts.push((dice.any(here).cloned().unwrap_or_else(|| constant(dice, Type::I32)), Type::I32));
            let mixer = self.mixer(reading, here);
            let new = mixer.blend(&parts, ty, self.exotic_percent);
            if dice.percent(6) {
                format!("select({}, {new}, undef({ty}))", mixer.expression(Type::BOOL, 1))
            } else {
                new
            }
        };
        (tuple((0..count).map(new_value).collect()), algebra)
    }
}

/// `here`, moved by the domain's variables. Those to spare become further coordinates.
fn window(here: &[String], domain: &Domain) -> Vec<String> {
    let mut moved = here.to_vec();
    for (axis, counter) in domain.loops.iter().enumerate() {
        match moved.get_mut(axis) {
            Some(at) => *at = format!("({at} + {})", counter.name),
            None => moved.push(counter.name.clone()),
        }
    }
    moved
}
