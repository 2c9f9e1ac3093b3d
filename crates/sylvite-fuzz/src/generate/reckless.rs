//! Directives that are usually illegal. They must be refused, or else leave the answer as it is.

use super::outline::{Algebra, Func};
use crate::dice::Dice;
use sylvite_ir::Type;

pub(super) fn reckless(dice: &Dice, funcs: &[Func]) -> Option<String> {
    // `atomic` and `rfactor` are allowed to change a float sum.
    let exact = funcs.iter().filter(|func| func.types.iter().all(|&ty| !Type::from(ty).is_float()));
    let stages =
        exact.flat_map(|func| func.stages.iter().enumerate().map(move |(position, stage)| (func, position, stage)));
    let ordered = stages.filter(|(_, _, stage)| {
        stage.algebra < Algebra::Commutative && stage.loops.iter().any(|each| each.axis.is_none())
    });
    if let Some((func, position, stage)) = dice.any(ordered) {
        let (subject, first) = (func.stage_name(position), &stage.loops[0].name);
        let backward: Vec<&str> = stage.loops.iter().rev().map(|each| each.name.as_str()).collect();
        return Some(match dice.below(6) {
            0 => format!("{subject}.parallel({first})"),
            1 => format!("{subject}.vectorize({first}, 4)"),
            2 => format!("{subject}.atomic().vectorize({first}, 4)"),
            3 => format!("{subject}.reorder({})", backward.join(", ")),
            4 => format!("{subject}.split({first}, far0, near0, 2).reorder(far0, near0)"),
            _ => format!("part = {subject}.rfactor({first}, w)"),
        });
    }
    let any = || dice.any(funcs.iter().filter(|func| !func.is_input() && !func.axes.is_empty()));
    let (func, other) = (any()?, any()?);
    let (name, axis) = (&func.name, dice.pick(&func.axes));
    Some(match dice.below(6) {
        0 | 1 => format!("{name}.fold_storage({axis}, {})", dice.within(1..=4)),
        2 => format!("{name}.async()"),
        3 => format!("{name}.store_root()"),
        4 => format!("{name}.compute_with({}, {axis})", other.name),
        _ => format!("{name}.hoist_storage({}, {})", other.name, dice.pick(&other.axes)),
    })
}
