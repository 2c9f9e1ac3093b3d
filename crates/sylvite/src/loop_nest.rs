//! An outline of the loops that a schedule gives, for people to read.

use crate::{Pipeline, Result};
use sylvite_ir::{ArrayId, Ir, Loop, LoopKind, Stmt};
use sylvite_lower::Variant;

impl Pipeline {
    /// The loops, and where each function is stored, produced and consumed, with none of the arithmetic.
    pub fn loop_nest(&self) -> Result<String> {
        let program = sylvite_lower::lower_to_loops(&self.snapshot()?, &Variant::new(self.target()?))?;
        Ok(outline(&program.ir, &program.body, "").iter().map(|line| format!("{line}\n")).collect())
    }
}

/// `body`, indented under `heading`; nothing if it is empty.
fn under(heading: String, body: Vec<String>) -> Vec<String> {
    let heading = (!body.is_empty()).then_some(heading);
    heading.into_iter().chain(body.into_iter().map(|line| format!("  {line}"))).collect()
}

/// The name of an array without the number that tells a tuple's values apart.
fn function_name(ir: &Ir, array: ArrayId) -> String {
    let name = ir.array_info(array).name;
    name.rsplit_once('.').filter(|(_, value)| value.parse::<usize>().is_ok()).map_or(&*name, |split| split.0).to_owned()
}

fn heading(ir: &Ir, each: &Loop, func: &str) -> String {
    let (kind, count) = match each.kind {
        LoopKind::Serial => ("for", ir.as_int(each.extent)),
        LoopKind::Parallel => ("parallel", ir.as_int(each.extent)),
        LoopKind::Unrolled(copies) => ("unrolled", Some(copies.into())),
        LoopKind::Vectorized(lanes) => ("vectorized", Some(lanes.into())),
    };
    let name = ir.var_info(each.var).name;
    let name = name.strip_prefix(func).and_then(|rest| rest.strip_prefix('.')).unwrap_or(&name);
    match ir.as_int(each.min).zip(count) {
        Some((first, count)) => format!("{kind} {name} in [{first}, {}]:", first + count - 1),
        None => format!("{kind} {name}:"),
    }
}

/// The lines for `block`, which is part of producing `func`.
fn outline(ir: &Ir, block: &[Stmt], func: &str) -> Vec<String> {
    let produces =
        |wanted: &str| block.iter().any(|stmt| matches!(stmt, Stmt::Produce { name, .. } if **name == *wanted));
    let mut stored = Vec::new();
    for stmt in block {
        if let Stmt::Allocate(allocation) = stmt {
            let name = function_name(ir, allocation.array);
            let elsewhere = !produces(&name) && !stored.contains(&name) && is_produced_in(block, &name);
            stored.extend(elsewhere.then_some(name));
        }
    }
    // Backwards, because a producer's consumers are all that follows it.
    let mut lines = Vec::new();
    for stmt in block.iter().rev() {
        let own = match stmt {
            Stmt::For(each) => under(heading(ir, each, func), outline(ir, &each.body, func)),
            Stmt::If { then, otherwise, .. } => [outline(ir, then, func), outline(ir, otherwise, func)].concat(),
            Stmt::Locked { body, .. } => outline(ir, body, func),
            Stmt::Produce { name, body } => {
                lines = under(format!("consume {name}:"), lines);
                under(format!("produce {name}:"), outline(ir, body, name))
            }
            Stmt::Store(store) => vec![format!("{}(...) = ...", function_name(ir, store.array))],
            _ => Vec::new(),
        };
        // The values of a tuple are stored one by one, but are one definition.
        if !matches!(stmt, Stmt::Store(_)) || lines.first() != own.first() {
            lines.splice(0..0, own);
        }
    }
    stored.into_iter().rev().fold(lines, |lines, name| under(format!("store {name}:"), lines))
}

fn is_produced_in(block: &[Stmt], func: &str) -> bool {
    sylvite_ir::any_stmt(block, &|stmt| matches!(stmt, Stmt::Produce { name, .. } if **name == *func))
}
