//! Directives that add functions: `in`, `clone_in` and `rfactor`.

use super::outline::{Algebra, Func, Loop, Read, Role, Stage};
use crate::dice::Dice;

/// Adds some functions to the graph, and returns the directives that make them.
pub(super) fn derive(dice: &Dice, funcs: &mut Vec<Func>) -> Vec<String> {
    let mut lines = Vec::new();
    for id in (0..funcs.len()).rev() {
        if dice.percent(5) {
            lines.extend(wrap(dice, funcs, id));
        }
    }
    for id in (0..funcs.len()).rev() {
        let factorable = funcs[id].stages.iter().enumerate().filter(|(_, stage)| stage.algebra >= Algebra::Associative);
        if let Some(stage) = dice.any(factorable.map(|(position, _)| position)).filter(|_| dice.percent(30)) {
            lines.extend(factor(dice, funcs, id, stage));
        }
    }
    lines
}

fn wrap(dice: &Dice, funcs: &mut Vec<Func>, id: usize) -> Option<String> {
    let source = funcs[id].clone();
    let mut consumers: Vec<usize> = (0..funcs.len()).filter(|&other| funcs[other].reads(&source.name)).collect();
    let one = dice.any(consumers.clone())?;
    // A clone for the only consumer would leave its original unused.
    let is_clone = !source.is_input() && consumers.len() > 1 && dice.percent(60);
    let named = if is_clone || dice.percent(60) {
        consumers = vec![one];
        funcs[one].name.clone()
    } else {
        String::new()
    };
    let name = format!("w{id}");
    for consumer in consumers {
        let reads = funcs[consumer].stages.iter_mut().flat_map(|stage| &mut stage.reads);
        reads.filter(|read| read.source == source.name).for_each(|read| read.source.clone_from(&name));
    }
    let line = format!("{name} = {}.{}({named})", source.name, if is_clone { "clone_in" } else { "in" });
    let mut made = Func { name, is_output: false, ..source.clone() };
    if !is_clone {
        made.role = Role::Plain;
        made.stages = vec![Stage::pure(&source.axes, vec![Read { source: source.name, taps: 1, area: 1 }])];
    }
    funcs.insert(id + 1, made);
    Some(line)
}

fn factor(dice: &Dice, funcs: &mut Vec<Func>, id: usize, position: usize) -> Vec<String> {
    let (func, mut lines) = (&mut funcs[id], Vec::new());
    let (subject, name) = (func.stage_name(position), format!("part{id}"));
    let mut partial = func.stages[position].clone();
    let mut reducing = partial.loops.iter().filter(|each| each.axis.is_none()).count();
    if dice.percent(60) {
        let (split, size) = (dice.below(reducing), dice.pick(&[2, 3, 4, 8]));
        let old = partial.loops[split].clone();
        lines.push(format!("{subject}.split({}, outer{id}, inner{id}, {size})", old.name));
        let outer = Loop::reducing(format!("outer{id}"), old.most.map(|most| (most + size - 1) / size));
        partial.loops.splice(split..=split, [Loop::reducing(format!("inner{id}"), Some(size)), outer]);
        reducing += 1;
    }
    let kept = if partial.algebra == Algebra::Commutative { dice.below(reducing) } else { reducing - 1 };
    let preserved = std::mem::replace(&mut partial.loops[kept], Loop::pure("u"));
    lines.push(format!("{name} = {subject}.rfactor({}, u)", preserved.name));

    // The merge runs over the axes that were pure, and then over the rest.
    let mut axes = func.axes.clone();
    axes.sort_by_key(|&axis| !partial.loops.iter().any(|each| each.axis == Some(axis)));
    let mut merge = Stage::pure(&axes, vec![Read { source: name.clone(), taps: 1, area: 1 }]);
    (merge.points, merge.algebra) = (preserved.most.unwrap_or(4) as u64, partial.algebra);
    merge.loops.insert(0, preserved);
    func.stages[position] = merge;

    let axes = [&func.axes[..], &["u"]].concat();
    let stages = vec![Stage::pure(&axes, Vec::new()), partial];
    let part = Func { name, axes, stages, is_output: false, ..func.clone() };
    funcs.insert(id, part);
    lines
}
