//! Reads the arguments of each directive into an [`Action`].

use super::calls::choice;
use super::scope::Scope;
use super::targets::Target;
use crate::front::{Expr, LoopName};
use crate::schedule::{Action, Level, Name, Partition, Run, Tail, Trace};
use crate::text::choices::{Choice, suggest};
use crate::text::syntax::{Suffix, Term, TermKind};
use sylvite_runtime::{Error, Result};

/// Each directive, and the arguments that it takes.
const USAGE: &[(&str, &str)] = &[
    ("split", "old, outer, inner, factor[, tail]"),
    ("tile", "x, y[, x_outer, y_outer], x_inner, y_inner, x_factor, y_factor[, tail]"),
    ("fuse", "inner, outer, fused"),
    ("rename", "old, new"),
    ("reorder", "innermost, ..."),
    ("serial", "loop"),
    ("parallel", "loop[, task_size[, tail]]"),
    ("vectorize", "loop[, lanes[, tail]]"),
    ("unroll", "loop[, copies[, tail]]"),
    ("partition", "loop, policy"),
    ("partition_all", "policy"),
    ("never_partition", "loop, ..."),
    ("always_partition", "loop, ..."),
    ("never_partition_all", ""),
    ("always_partition_all", ""),
    ("atomic", "[true]"),
    ("allow_race_conditions", ""),
    ("stream_stores", ""),
    ("update", "[position]"),
    ("stage", "position"),
    ("specialize", "condition"),
    ("specialize_fail", "\"message\""),
    ("compute_with", "stage, loop[, alignment]"),
    ("prefetch", "source, at, from[, offset]"),
    ("rfactor", "reduction_loop, variable"),
    ("compute_inline", ""),
    ("compute_root", ""),
    ("compute_at", "function, loop"),
    ("store_root", ""),
    ("store_at", "function, loop"),
    ("hoist_storage_root", ""),
    ("hoist_storage", "function, loop"),
    ("store_in", "memory"),
    ("fold_storage", "variable, factor"),
    ("reorder_storage", "innermost, ..."),
    ("align_storage", "variable, alignment"),
    ("bound_storage", "variable, extent"),
    ("align_bounds", "variable, modulus[, remainder]"),
    ("align_extent", "variable, modulus"),
    ("async", ""),
    ("ring_buffer", "copies"),
    ("memoize", ""),
    ("trace_loads", ""),
    ("trace_stores", ""),
    ("trace_realizations", ""),
    ("in", "consumer, ..."),
    ("clone_in", "consumer, ..."),
    ("bound", "variable, min, extent"),
    ("bound_extent", "variable, extent"),
    ("set_estimate", "variable, min, extent"),
];

fn misuse(method: &str) -> Error {
    match USAGE.iter().find(|(name, _)| *name == method) {
        Some((_, args)) => {
            Error::new(format!("`{method}` is given the wrong arguments")).help(format!("write it as {method}({args})"))
        }
        None if method.starts_with("set_") => Error::new(format!("`{method}` is not a directive of a whole function"))
            .help("name an axis first, as in image.x.set_stride(1)"),
        None => {
            suggest(Error::new(format!("`{method}` is not a directive")), method, USAGE.iter().map(|usage| usage.0))
        }
    }
}

pub(super) fn loop_name(term: &Term) -> Result<Name> {
    match &term.kind {
        TermKind::Name(word) => Ok(word.text.clone()),
        TermKind::Path(base, suffixes)
            if let (Some(domain), [Suffix::Member(axis)]) = (base.as_word(), &suffixes[..]) =>
        {
            Ok(format!("{}.{}", domain.text, axis.text).into())
        }
        _ => Err(Error::new("expected the name of a loop, such as x or r.x")),
    }
}

fn loop_names(terms: &[Term]) -> Result<Vec<Name>> {
    terms.iter().map(loop_name).collect()
}

/// An option that may be left off the end of the arguments of `method`.
fn optional<T: Choice + Default>(method: &str, rest: &[Term]) -> Result<T> {
    match rest {
        [] => Ok(T::default()),
        [term] => choice(term),
        _ => Err(misuse(method)),
    }
}

impl Scope<'_> {
    /// A value that a directive may take.
    pub fn operand(&mut self, term: &Term) -> Result<Expr> {
        let value = self.value(term)?;
        crate::front::check_operand(&value).map(|()| value)
    }

    pub fn record(&mut self, target: &Target, method: &str, args: &[Term]) -> Result<()> {
        let policy = if method.starts_with("never") { Partition::Never } else { Partition::Always };
        let actions = match (method, args) {
            ("tile", _) => return self.tile(target, args),
            ("never_partition_all" | "always_partition_all", []) => vec![Action::Partition { var: None, policy }],
            ("never_partition" | "always_partition", [_, ..]) => {
                loop_names(args)?.into_iter().map(|var| Action::Partition { var: Some(var), policy }).collect()
            }
            _ if let Some(action) = self.loop_action(method, args)? => vec![action],
            _ => {
                let action = self.function_action(method, args)?;
                target.check_whole(method)?;
                vec![action]
            }
        };
        let stage = target.stage()?;
        actions.into_iter().for_each(|action| _ = stage.record(action));
        Ok(())
    }

    fn tile(&mut self, target: &Target, args: &[Term]) -> Result<()> {
        let list =
            |term| if let &Term { kind: TermKind::Tuple(ref terms), .. } = term { Some(&terms[..]) } else { None };
        let (lists, rest): (Vec<&[Term]>, _) = match args.iter().map_while(list).collect::<Vec<_>>() {
            lists if lists.is_empty() => (args.chunks_exact(2).collect(), args.chunks_exact(2).remainder()),
            lists => (lists.clone(), &args[lists.len()..]),
        };
        let ([vars @ outer, inner, sizes] | [vars, outer, inner, sizes]) = lists[..] else {
            return Err(misuse("tile"));
        };
        if lists.iter().any(|list| list.len() != vars.len()) {
            return Err(Error::new("the lists given to `tile` have different lengths"));
        }
        let tail: Tail = optional("tile", rest)?;
        let factors = sizes.iter().map(|size| Ok((self.operand(size)?, tail))).collect::<Result<Vec<_>>>()?;
        let names = |terms| Ok::<Vec<_>, Error>(loop_names(terms)?.into_iter().map(LoopName).collect());
        target.stage()?.tile(names(vars)?, names(outer)?, names(inner)?, factors);
        Ok(())
    }

    fn loop_action(&mut self, method: &str, args: &[Term]) -> Result<Option<Action>> {
        Ok(Some(match (method, args) {
            ("split", [old, outer, inner, factor, rest @ ..]) => Action::Split {
                old: loop_name(old)?,
                outer: loop_name(outer)?,
                inner: loop_name(inner)?,
                factor: self.operand(factor)?,
                tail: optional(method, rest)?,
            },
            ("fuse", [inner, outer, fused]) => {
                Action::Fuse { inner: loop_name(inner)?, outer: loop_name(outer)?, fused: loop_name(fused)? }
            }
            ("rename", [old, new]) => Action::Rename { old: loop_name(old)?, new: loop_name(new)? },
            ("reorder", _) => Action::Reorder(loop_names(args)?),
            (_, [var, rest @ ..]) if let Some(how) = Run::named(method) => {
                let factor = match rest {
                    [] => None,
                    [size, rest @ ..] => Some((self.operand(size)?, optional(method, rest)?)),
                };
                Action::Run { var: loop_name(var)?, how, factor }
            }
            ("partition", [var, policy]) => Action::Partition { var: Some(loop_name(var)?), policy: choice(policy)? },
            ("partition_all", [policy]) => Action::Partition { var: None, policy: choice(policy)? },
            ("atomic", []) => Action::Atomic { unchecked: false },
            ("atomic", [Term { kind: TermKind::Bool(unchecked), .. }]) => Action::Atomic { unchecked: *unchecked },
            ("allow_race_conditions", []) => Action::AllowRaceConditions(self.trust(method)?),
            ("stream_stores", []) => Action::StreamStores,
            ("specialize_fail", [Term { kind: TermKind::Text(message), .. }]) => {
                Action::SpecializeFail(message.clone())
            }
            ("compute_with", [other, var, rest @ ..]) => {
                let other = self.target(other)?.stage()?;
                let (var, align) = (loop_name(var)?, optional(method, rest)?);
                Action::ComputeWith { other: other.func().reference(), stage: other.index(), var, align }
            }
            ("prefetch", [source, at, from, rest @ ..]) if rest.len() <= 1 => Action::Prefetch {
                source: self.target(source)?.source.reference(),
                at: loop_name(at)?,
                from: loop_name(from)?,
                offset: rest.first().map_or(Ok(1.into()), |offset| self.operand(offset))?,
            },
            _ => return Ok(None),
        }))
    }

    fn function_action(&mut self, method: &str, args: &[Term]) -> Result<Action> {
        Ok(match (method, args) {
            ("compute_inline", []) => Action::Compute(Level::Inline),
            ("compute_root", []) => Action::Compute(Level::Root),
            ("compute_at", _) => Action::Compute(self.level(method, args)?),
            ("store_root", []) => Action::Store(Level::Root),
            ("store_at", _) => Action::Store(self.level(method, args)?),
            ("hoist_storage_root", []) => Action::HoistStorage(Level::Root),
            ("hoist_storage", _) => Action::HoistStorage(self.level(method, args)?),
            ("store_in", [memory]) => Action::StoreIn(choice(memory)?),
            ("fold_storage", [var, factor]) => {
                Action::FoldStorage { var: loop_name(var)?, factor: self.operand(factor)? }
            }
            ("reorder_storage", _) => Action::ReorderStorage(loop_names(args)?),
            ("align_storage", [var, alignment]) => {
                Action::AlignStorage { var: loop_name(var)?, alignment: self.operand(alignment)? }
            }
            ("bound_storage", [var, extent]) => {
                Action::BoundStorage { var: loop_name(var)?, extent: self.operand(extent)? }
            }
            ("align_bounds", [var, modulus, rest @ ..]) if rest.len() <= 1 => Action::AlignBounds {
                var: loop_name(var)?,
                modulus: self.operand(modulus)?,
                remainder: Some(rest.first().map_or(Ok(0.into()), |remainder| self.operand(remainder))?),
            },
            ("align_extent", [var, modulus]) => {
                Action::AlignBounds { var: loop_name(var)?, modulus: self.operand(modulus)?, remainder: None }
            }
            ("async", []) => Action::Async,
            ("ring_buffer", [copies]) => Action::RingBuffer(self.operand(copies)?),
            ("memoize", []) => Action::Memoize,
            (_, []) if let Some(what) = Trace::named(method) => Action::Trace(what),
            ("bound", [var, min, extent]) => {
                Action::Bound { var: loop_name(var)?, min: Some(self.operand(min)?), extent: self.operand(extent)? }
            }
            ("bound_extent", [var, extent]) => {
                Action::Bound { var: loop_name(var)?, min: None, extent: self.operand(extent)? }
            }
            _ => return Err(misuse(method)),
        })
    }

    fn level(&mut self, method: &str, args: &[Term]) -> Result<Level> {
        match args {
            [host, var] => {
                let host = self.target(host)?;
                let stage = host.stage.as_ref().map(|stage| stage.index());
                Ok(Level::At { func: host.func()?.reference(), stage, var: loop_name(var)? })
            }
            [place] if place.as_word().is_some_and(|word| &*word.text == "root") => Ok(Level::Root),
            [place] if place.as_word().is_some_and(|word| &*word.text == "inline") => Ok(Level::Inline),
            _ => Err(misuse(method)),
        }
    }
}
