//! The places at which one function reads another.

use super::algorithm::Algorithm;
use super::outline::Read;
use super::values::{Mixer, Value, convert};
use sylvite_ir::Type;

/// The calls that one stage makes.
#[derive(Default)]
pub(super) struct Reading {
    pub values: Vec<Value>,
    pub reads: Vec<Read>,
}

/// About how many points lie between two reads that move at different speeds.
const SCATTERED: u64 = 30;

pub(super) fn shifted(text: &str, by: i32) -> String {
    match by {
        0 => text.to_owned(),
        ..0 => format!("({text} - {})", -by),
        _ => format!("({text} + {by})"),
    }
}

impl Algorithm<'_> {
    /// Adds a stencil of calls to `source`, near the coordinates `here` or some transformation of them.
    pub fn read(&mut self, reading: &mut Reading, source: usize, here: &[String], most_taps: usize) {
        let (dice, rank) = (self.dice, self.funcs[source].axes.len());
        let (mut centre, mut area) = self.centre(rank, here, &reading.values);
        let radii: Vec<i32> = (0..rank).map(|axis| if axis < 2 { dice.pick(&[0, 1, 1, 1, 2]) } else { 0 }).collect();
        let taps = dice.pick(&[1, 2, 2, 2, 3, 3, 4]).min(most_taps);
        for tap in 0..taps {
            if tap > 0 && dice.percent(self.irregular_percent / 3) {
                (centre, area) = (self.centre(rank, here, &reading.values).0, SCATTERED);
                self.is_local = false;
            }
            // The first two are at opposite corners, so that windows overlap.
            let offset = |radius: i32| [-radius, radius].get(tap).copied().unwrap_or(dice.within(-radius..=radius));
            let at: Vec<_> = centre.iter().zip(&radii).map(|(at, &radius)| shifted(at, offset(radius))).collect();
            let func = &self.funcs[source];
            let value = dice.below(func.types.len());
            let pick = if func.types.len() > 1 { format!("[{value}]") } else { String::new() };
            reading.values.push((format!("{}({}){pick}", func.name, at.join(", ")), func.types[value].into()));
        }
        area *= radii.iter().map(|&radius| if taps > 1 { 2 * radius as u64 + 1 } else { 1 }).product::<u64>();
        reading.reads.push(Read { source: self.funcs[source].name.clone(), taps: taps as u64, area });
    }

    /// The middle of a stencil, and about how many places it can be for one point.
    fn centre(&mut self, rank: usize, here: &[String], data: &[Value]) -> (Vec<String>, u64) {
        let dice = self.dice;
        let spare = || dice.any(here).filter(|_| dice.percent(20)).map_or("1".to_owned(), |at| format!("({at} % 3)"));
        let mut at: Vec<String> = (0..rank).map(|axis| here.get(axis).cloned().unwrap_or_else(spare)).collect();
        self.is_local &= rank <= here.len();
        if rank == 0 || !dice.percent(self.irregular_percent) {
            return (at, 1);
        }
        self.is_local = false;
        let (axis, mut area) = (dice.below(rank.min(2)), 1);
        let mut scale = |operator: &str| {
            let (factor, both) = (dice.pick(&[2, 2, 2, 3]), dice.percent(40));
            for other in (0..rank.min(2)).filter(|&other| other == axis || (both && factor == 2)) {
                at[other] = format!("({} {operator} {factor})", shifted(&at[other], dice.pick(&[0, 0, 1])));
            }
        };
        match dice.below(18) {
            0..=2 if self.enlargements < 2 => {
                self.enlargements += 1;
                scale("*");
            }
            0..=5 => scale("/"),
            6 | 7 => at[axis] = format!("({} - {})", dice.within(0..=9), at[axis]),
            8 if rank > 1 && self.enlargements < 2 => {
                self.enlargements = 2;
                at.swap(0, 1);
            }
            9 if rank > 1 => at[0] = format!("({} {} {})", at[0], dice.pick(&["+", "-"]), at[1]),
            10 => {
                at[axis] =
                    format!("clamp({}, {}, {})", at[axis], dice.within(-2..=2), dice.pick(&["4", "11", "(n + 5)"]))
            }
            11 => at[axis] = format!("({} % {})", at[axis], dice.pick(&["2", "5", "8", "n"])),
            12 => at[axis] = format!("({} {} n)", at[axis], dice.pick(&["+", "-", "/"])),
            13 => at[axis] = dice.pick(&["0", "3", "n"]).to_owned(),
            14 => {
                at[axis] =
                    format!("select({}, {}, 2)", dice.pick(&["k".to_owned(), format!("({} < 4)", at[0])]), at[axis])
            }
            _ => {
                let index = self.index(data, here, rank == 1);
                area = if rank == 1 { 256 } else { 8 };
                at[axis] = if dice.percent(30) { format!("({} + {index})", at[axis]) } else { index };
            }
        }
        (at, area)
    }

    /// A coordinate with constant bounds that depends on `data`, or else on `here`.
    pub fn index(&self, data: &[Value], here: &[String], can_be_wide: bool) -> String {
        let dice = self.dice;
        let from_here = || dice.any(here).map_or("n".to_owned(), |at| format!("({at} * {at})"));
        let mut value = dice.any(data).cloned().unwrap_or_else(|| (from_here(), Type::I32));
        if dice.percent(20) {
            value.0 = Mixer { dice, leaves: vec![value.clone()] }.expression(value.1, 1);
        }
        let to = |ty| convert(dice, &value, ty);
        match dice.below(8) {
            0 | 1 if can_be_wide => format!("i32({})", to(dice.pick(&[Type::U8, Type::I8]))),
            0 | 2 => format!("clamp({}, -2, 5)", to(Type::I32)),
            3 => format!("i32(clamp({}, 0.0, 6.5))", to(dice.pick(&[Type::F32, Type::F32, Type::F64, Type::F16]))),
            4 => format!("i32(((f32({}) * 0.03) - 1.5))", to(Type::U8)),
            5 => format!("i32(({} >> 5))", to(dice.pick(&[Type::U8, Type::I8]))),
            6 => format!("({} & 7)", to(Type::I32)),
            _ => format!("({} % {})", to(Type::I32), dice.within(2..=7)),
        }
    }
}
