//! The statements of a schedule. Directives that follow each other on one target make a chain.

use super::layout::Line;
use super::names::source_name;
use super::phrase::{Phrase, Piece, phrase};
use super::spelling::Speller;
use crate::schedule::{Action, Directive, FuncRef, Level, Name};
use crate::text::choices::Choice;
use crate::text::quote;
use sylvite_ir::ExprId;

/// What a directive is about.
#[derive(PartialEq)]
struct Target<'a> {
    func: &'a Name,
    stage: usize,
    specialization: &'a [ExprId],
    /// A value and an axis.
    axis: Option<(usize, usize)>,
}

impl<'a> Target<'a> {
    /// The target once the directive is given.
    fn after(directive: &'a Directive<ExprId>) -> Target<'a> {
        let axis = match directive.action {
            Action::Constrain { value, axis, .. } => Some((value, axis)),
            Action::Estimate { axis, .. } => Some((0, axis)),
            _ => None,
        };
        Target { func: &directive.func.name, stage: directive.stage, specialization: &directive.specialization, axis }
    }

    fn before(directive: &'a Directive<ExprId>) -> Target<'a> {
        let mut target = Target::after(directive);
        if matches!(directive.action, Action::Specialize) {
            target.specialization.split_off_last();
        }
        target
    }

    fn phrase(&self, speller: &Speller) -> Phrase {
        let mut phrase = Phrase::from(stage_name(self.func, self.stage));
        for &condition in self.specialization {
            phrase.0.extend(Phrase::call(".specialize", [condition]).0);
        }
        phrase![
            phrase,
            self.axis.map(|(value, axis)| speller.names.axis_suffix(self.func, value, axis)).unwrap_or_default()
        ]
    }
}

pub(super) fn lines(speller: &Speller, schedule: &[Directive<ExprId>]) -> Vec<Line> {
    let (mut lines, mut open, mut rest) = (vec![Line::from(Phrase::from("schedule {"))], None, schedule);
    while let [directive, ..] = rest {
        let (call, count) = tile(rest).map_or_else(|| (call(directive), 1), |call| (call, 3));
        let (target, made) = (Target::before(directive), directive.action.derived());
        match lines.last_mut() {
            Some(line) if made.is_none() && open.as_ref() == Some(&target) => {
                line.phrase.0.extend(phrase![Piece::Break(0), ".", call].0);
            }
            _ => {
                let name = made.map(|func| format!("{} = ", source_name(&func.name))).unwrap_or_default();
                lines.push(Line { phrase: phrase![name, target.phrase(speller), ".", call], indented: true });
            }
        }
        open = made.is_none().then(|| Target::after(directive));
        rest = &rest[count..];
    }
    lines.push(Phrase::from("}").into());
    lines
}

fn stage_name(func: &str, stage: usize) -> String {
    source_name(func) + &stage.checked_sub(1).map(|update| format!(".update({update})")).unwrap_or_default()
}

fn func(reference: &FuncRef) -> Phrase {
    source_name(&reference.name).into()
}

fn name(name: &Name) -> Phrase {
    quote::dotted_name(name).into()
}

/// An option that is left out if it is the default.
fn option<T: Choice + Default + PartialEq>(choice: T) -> Option<Phrase> {
    (choice != T::default()).then(|| choice.word().into())
}

/// [`Phrase::call`], for arguments whose type need not be spelled out.
fn method(name: &str, args: impl IntoIterator<Item = Phrase>) -> Phrase {
    Phrase::call(name, args)
}

/// Two splits and a reorder, if `tile` would give them.
fn tile(directives: &[Directive<ExprId>]) -> Option<Phrase> {
    let three = directives.first_chunk::<3>()?;
    let [
        Action::Split { old: x, outer: xo, inner: xi, factor: width, tail },
        Action::Split { old: y, outer: yo, inner: yi, factor: height, tail: other_tail },
        Action::Reorder(order),
    ] = three.each_ref().map(|directive| &directive.action)
    else {
        return None;
    };
    let one_target = three.iter().all(|directive| Target::after(directive) == Target::after(&three[0]));
    let loops = if (x, y) == (xo, yo) { vec![x, y, xi, yi] } else { vec![x, y, xo, yo, xi, yi] };
    let args = loops.into_iter().map(name).chain([(*width).into(), (*height).into()]).chain(option(*tail));
    (one_target && tail == other_tail && order.iter().eq([xi, yi, xo, yo])).then(|| method("tile", args))
}

/// `at` is the directive that takes a place, and `root` the one that stands for it at the root.
fn placed(at: &str, root: &str, level: &Level) -> Phrase {
    match level {
        Level::Root => method(root, []),
        Level::Inline => method(at, ["inline".into()]),
        Level::At { func: host, stage: None, var } => method(at, [func(host), name(var)]),
        Level::At { func: host, stage: Some(0), var } => method(at, [phrase![func(host), ".stage(0)"], name(var)]),
        Level::At { func: host, stage: Some(stage), var } => {
            method(at, [stage_name(&host.name, *stage).into(), name(var)])
        }
        Level::Late(_) => unreachable!("a snapshot's levels are resolved"),
    }
}

fn call(directive: &Directive<ExprId>) -> Phrase {
    let value = |e: &ExprId| Phrase::from(*e);
    match &directive.action {
        Action::Split { old, outer, inner, factor, tail } => {
            method("split", [name(old), name(outer), name(inner), value(factor)].into_iter().chain(option(*tail)))
        }
        Action::Fuse { inner, outer, fused } => method("fuse", [inner, outer, fused].map(name)),
        Action::Rename { old, new } => method("rename", [old, new].map(name)),
        Action::Reorder(order) => method("reorder", order.iter().map(name)),
        Action::Run { var, how, factor: None } => method(how.word(), [name(var)]),
        Action::Run { var, how, factor: Some((size, tail)) } => {
            method(how.word(), [name(var), value(size)].into_iter().chain(option(*tail)))
        }
        Action::Partition { var: Some(var), policy } => method("partition", [name(var), policy.word().into()]),
        Action::Partition { var: None, policy } => method("partition_all", [policy.word().into()]),
        Action::Atomic { unchecked } => method("atomic", unchecked.then(|| "true".into())),
        Action::AllowRaceConditions(_) => method("allow_race_conditions", []),
        Action::StreamStores => method("stream_stores", []),
        Action::Specialize => method("specialize", directive.specialization.last().map(value)),
        Action::SpecializeFail(message) => method("specialize_fail", [quote::quoted(message, '"').into()]),
        Action::ComputeWith { other, stage, var, align } => method(
            "compute_with",
            [stage_name(&other.name, *stage).into(), name(var)].into_iter().chain(option(*align)),
        ),
        Action::Prefetch { source, at, from, offset } => {
            method("prefetch", [func(source), name(at), name(from), value(offset)])
        }
        Action::Rfactor { preserved, .. } => match &preserved[..] {
            [(rvar, var)] => method("rfactor", [rvar, var].map(name)),
            pairs => method("rfactor", pairs.iter().map(|(rvar, var)| Phrase::call("", [rvar, var].map(name)))),
        },
        Action::Compute(Level::Inline) => method("compute_inline", []),
        Action::Compute(level) => placed("compute_at", "compute_root", level),
        Action::Store(level) => placed("store_at", "store_root", level),
        Action::HoistStorage(level) => placed("hoist_storage", "hoist_storage_root", level),
        Action::StoreIn(memory) => method("store_in", [memory.word().into()]),
        Action::FoldStorage { var, factor } => method("fold_storage", [name(var), value(factor)]),
        Action::ReorderStorage(order) => method("reorder_storage", order.iter().map(name)),
        Action::AlignStorage { var, alignment } => method("align_storage", [name(var), value(alignment)]),
        Action::BoundStorage { var, extent } => method("bound_storage", [name(var), value(extent)]),
        Action::AlignBounds { var, modulus, remainder: None } => method("align_extent", [name(var), value(modulus)]),
        Action::AlignBounds { var, modulus, remainder: Some(remainder) } => {
            method("align_bounds", [name(var), value(modulus), value(remainder)])
        }
        Action::Async => method("async", []),
        Action::RingBuffer(copies) => method("ring_buffer", [value(copies)]),
        Action::Memoize => method("memoize", []),
        Action::Trace(what) => method(what.word(), []),
        Action::Wrap { consumers, clone, .. } => {
            method(if *clone { "clone_in" } else { "in" }, consumers.iter().map(func))
        }
        Action::Bound { var, min: Some(min), extent } => method("bound", [name(var), value(min), value(extent)]),
        Action::Bound { var, min: None, extent } => method("bound_extent", [name(var), value(extent)]),
        Action::Estimate { min, extent, .. } => method("set_estimate", [min, extent].map(value)),
        Action::Constrain { field, equals, .. } => method(&format!("set_{}", field.word()), [value(equals)]),
    }
}
