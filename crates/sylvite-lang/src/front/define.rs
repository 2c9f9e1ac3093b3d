//! Gives functions their definitions, and checks that each is well formed.

use super::expr::Form;
use super::func::{Assignment, External, Origin};
use super::location::here;
use super::{Expr, Exprs, Func, RDom, Var, Vars, tick, typing};
use crate::ExternalFn;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use sylvite_ir::{Op, Type};
use sylvite_runtime::{ElementType, Error, Result};

/// How many axes a function, an input or a reduction domain may have.
pub const MOST_AXES: usize = 64;

/// How many values a function may have.
pub const MOST_VALUES: usize = 1024;

/// The points that an update runs over, beyond what its coordinates and values imply.
#[derive(Clone, Default)]
pub struct Points {
    /// Its domain, even if it uses none of the variables.
    pub domain: Option<RDom>,
    /// Leave out the points where they are false, as [`RDom::where_`] does, but in this update alone.
    pub conditions: Vec<Expr>,
}

impl Func {
    /// The function whose value at `vars` is `values`: one expression, or several for a tuple.
    #[track_caller]
    pub fn new(name: &str, vars: impl Vars, values: impl Exprs) -> Func {
        let func = Func::undefined(name);
        func.set(vars.into_list(), values);
        func
    }

    /// Defines the function if it is undefined, and otherwise adds an update, which runs after those before it.
    ///
    /// An update can use the function's own values and the variables of one [`RDom`]. A mistake is kept for
    /// [`Func::check`] and for compilation.
    #[track_caller]
    pub fn set(&self, at: impl Exprs, values: impl Exprs) -> &Self {
        self.keep_mistake(self.try_set(at, values))
    }

    /// Adds `values` to the function at `at`, as an update. An undefined function starts at 0.
    #[track_caller]
    pub fn add(&self, at: impl Exprs, values: impl Exprs) -> &Self {
        self.keep_mistake(self.try_combine(at, Op::Add, values))
    }

    /// A function that foreign `code` computes, with values of the given `types`.
    ///
    /// `reads` says what the code needs for the point `vars`: calls to functions and inputs, such as the two
    /// corners of a window, and any scalars that depend only on parameters.
    #[track_caller]
    pub fn external(name: &str, vars: impl Vars, types: &[ElementType], reads: impl Exprs, code: ExternalFn) -> Func {
        let func = Func::undefined(name);
        func.keep_mistake(func.try_set_external(vars, types, reads, code));
        func
    }

    fn keep_mistake(&self, outcome: Result<()>) -> &Self {
        if let Err(error) = outcome {
            self.body().mistake.get_or_insert(error);
        }
        self
    }

    /// [`Func::set`], but a mistake is returned and leaves the function as it was.
    #[track_caller]
    pub fn try_set(&self, at: impl Exprs, values: impl Exprs) -> Result<()> {
        self.try_set_over(None, at.into_list(), values.into_list())
    }

    /// [`Func::try_set`] for an update that runs over `domain` whether or not it uses its variables.
    #[track_caller]
    pub fn try_set_over(&self, domain: Option<&RDom>, at: Vec<Expr>, values: Vec<Expr>) -> Result<()> {
        self.try_set_within(Points { domain: domain.cloned(), ..Points::default() }, at, values)
    }

    /// [`Func::try_set`] for an update that runs over `points`.
    #[track_caller]
    pub fn try_set_within(&self, points: Points, at: Vec<Expr>, values: Vec<Expr>) -> Result<()> {
        let location = here();
        let assignment =
            Assignment { at, values, domain: Vec::new(), predicates: Vec::new(), location: location.clone() };
        let outcome = if self.is_defined() {
            self.add_update(assignment, points)
        } else if points.domain.is_some() || !points.conditions.is_empty() {
            Err(Error::new("the first definition cannot have a domain or a condition")
                .help("define it everywhere first, and then update it"))
        } else {
            self.define(assignment, None)
        };
        outcome.map_err(|error| self.blame(error).at(&location))
    }

    /// The update `f(at) = f(at) op values` for `+`, `-`, `*` or `/`. An undefined function starts at the
    /// operation's identity.
    #[track_caller]
    pub fn try_combine(&self, at: impl Exprs, op: Op, values: impl Exprs) -> Result<()> {
        self.try_combine_within(Points::default(), at.into_list(), op, values.into_list())
    }

    /// [`Func::try_combine`] for an update that runs over `points`.
    #[track_caller]
    pub fn try_combine_within(&self, points: Points, at: Vec<Expr>, op: Op, values: Vec<Expr>) -> Result<()> {
        let location = here();
        check_rank(self.name(), at.len()).map_err(|error| error.at(&location))?;
        at.iter().chain(&values).try_for_each(Expr::check).map_err(|error| self.blame(error))?;
        let was_defined = self.is_defined();
        if !was_defined {
            let mut vars = Vec::new();
            for (axis, e) in at.iter().enumerate() {
                vars.push(e.as_var().filter(|var| !vars.contains(var)).unwrap_or_else(|| Var::implicit(axis)));
            }
            let identity = |e: &Expr| typing::constant(e.ty(), matches!(op, Op::Mul | Op::Div).into());
            self.try_set(vars, values.iter().map(identity).collect::<Vec<_>>())?;
        }
        let (mut combined, own) = (Vec::new(), self.tuple_at(&at));
        for (position, value) in values.into_iter().enumerate() {
            combined.push(own.get(position).map_or(value.clone(), |own| super::ops::binary(op, own.clone(), value)));
        }
        self.try_set_within(points, at, combined).inspect_err(|_| {
            if !was_defined {
                *self.body() = Default::default();
            }
        })
    }

    /// [`Func::external`] for a function that is still undefined.
    #[track_caller]
    pub fn try_set_external(
        &self,
        vars: impl Vars,
        types: &[ElementType],
        reads: impl Exprs,
        code: ExternalFn,
    ) -> Result<()> {
        let location = here();
        let declare = || {
            let reads = reads.into_list().into_iter().map(typing::settle).collect::<Result<Vec<_>>>()?;
            let is_read = |e: &Expr| matches!(e.form(), Form::Call(..) | Form::Read(_));
            let (footprint, scalars): (Vec<_>, Vec<_>) = reads.into_iter().partition(is_read);
            let fixed = |e: &&Expr| e.is_fixed();
            let coordinates = Expr::nodes(footprint.iter().flat_map(Expr::args));
            if !Expr::nodes(&scalars).iter().all(fixed) || !coordinates.iter().all(|e| fixed(e) || e.as_var().is_some())
            {
                return Err(Error::new("what an external function reads may not depend on data").help(
                    "list calls whose coordinates use its variables and parameters, and scalars that use parameters",
                ));
            }
            if self.is_defined() {
                return Err(Error::new("it is already defined"));
            }
            let values = types.iter().map(|&ty| typing::constant(ty.into(), 0)).collect();
            let at = Exprs::into_list(vars.into_list());
            let assignment =
                Assignment { at, values, domain: Vec::new(), predicates: Vec::new(), location: location.clone() };
            self.define(assignment, Some(External { code, footprint, scalars }))
        };
        declare().map_err(|error| self.blame(error).at(&location))
    }

    /// Names this function in an error, unless the error came from another function's definition.
    fn blame(&self, error: Error) -> Error {
        if error.message().starts_with("in `") { error } else { error.context(format_args!("in `{}`", self.name())) }
    }

    fn define(&self, mut assignment: Assignment, external: Option<External>) -> Result<()> {
        assignment.at.iter().try_for_each(Expr::check)?;
        assignment.values = assignment.values.into_iter().map(typing::settle).collect::<Result<_>>()?;
        if !(1..=MOST_VALUES).contains(&assignment.values.len()) {
            let count = assignment.values.len();
            return Err(Error::new(format!("a function needs from 1 to {MOST_VALUES} values, but has {count}")));
        }
        check_rank(self.name(), assignment.at.len())?;
        let mut vars = Vec::new();
        for coordinate in &assignment.at {
            let Some(var) = coordinate.as_var().filter(|var| !vars.contains(var)) else {
                return Err(Error::new("the first definition must be given at distinct variables")
                    .help("define it everywhere first, and then update it at these coordinates"));
            };
            vars.push(var);
        }
        let reads = external.iter().flat_map(|external| &external.footprint);
        let nodes = Expr::nodes(assignment.values.iter().chain(reads));
        for e in &nodes {
            match e.form() {
                Form::Var(var) if !vars.contains(var) => {
                    return Err(Error::new(format!("`{var:?}` is used, but is not one of its coordinates"))
                        .help(format!("add `{var:?}` to the left side")));
                }
                Form::RVar(domain, axis) => {
                    let name = domain.axis(*axis).name();
                    return Err(Error::new(format!("the first definition uses the reduction variable `{name}`"))
                        .help("wrap the value in sum(...), or use the variable in an update"));
                }
                _ => {}
            }
        }
        self.mark_callees(&nodes);
        let mut body = self.body();
        body.types = assignment.values.iter().map(Expr::element).collect();
        assignment.values.retain(|_| external.is_none());
        (body.vars, body.stages, body.external) = (vars, vec![assignment], external);
        body.finished = tick();
        Ok(())
    }

    fn add_update(&self, mut update: Assignment, points: Points) -> Result<()> {
        self.check()?;
        update.values.iter().try_for_each(Expr::check)?;
        update.at = typing::coordinates(self.name(), self.rank(), update.at)?;
        update.values = self.typed_like_own(update.values)?;
        let conditions = points.conditions.into_iter().map(|e| typing::condition("`where`", e));
        let conditions = conditions.collect::<Result<Vec<_>>>()?;
        if let Some(domain) = only_domain(points.domain, update.at.iter().chain(&update.values).chain(&conditions))? {
            domain.check()?;
            (update.domain, update.predicates) = (domain.axes().to_vec(), domain.predicates());
        }
        update.predicates.extend(conditions);
        let mut roots: Vec<_> = update.at.iter_mut().chain(&mut update.values).chain(&mut update.predicates).collect();
        Expr::reform(&mut roots, |form| match form {
            Form::RVar(_, axis) => Some(Form::DomainAxis(*axis)),
            Form::Call(callee, value) if callee.id() == self.id() => Some(Form::OwnValue(*value)),
            _ => None,
        });
        let nodes = Expr::nodes(update.at.iter().chain(&update.values).chain(&update.predicates));
        self.check_can_change(&nodes)?;
        self.check_pure_variables(&update, &nodes)?;
        self.mark_callees(&nodes);
        let mut body = self.body();
        body.stages.push(update);
        body.finished = tick();
        Ok(())
    }

    fn typed_like_own(&self, values: Vec<Expr>) -> Result<Vec<Expr>> {
        let types = self.types();
        if values.len() != types.len() {
            return Err(Error::new(format!("it has {} values, but the update gives {}", types.len(), values.len())));
        }
        let typed = |(value, element): (Expr, ElementType)| match typing::adapt(value, element.into())? {
            value if value.ty() == Type::from(element) => Ok(value),
            value => Err(Error::new(format!("its type is {element}, but the update has type {}", value.ty()))
                .help(format!("cast the update to {element}, or give the first definition the type {}", value.ty()))),
        };
        values.into_iter().zip(types).map(typed).collect()
    }

    fn check_can_change(&self, nodes: &[&Expr]) -> Result<()> {
        if !matches!(self.origin(), Origin::User) || self.body().external.is_some() {
            return Err(Error::new("a function that is external, or that a directive made, cannot be updated"));
        }
        let Some(user) = self.body().used_by.clone() else { return Ok(()) };
        Err(match self.path_from(nodes) {
            Some(path) => Error::new(format!("the update makes a cycle: it uses `{}`", path.join("`, which uses `")))
                .help("compute both in one function with a tuple, or give the later value a function of its own"),
            None => Error::new(format!("it cannot be updated, because `{user}` already uses it"))
                .help(format!("move the update before the definition of `{user}`")),
        })
    }

    /// The names along a chain of calls that starts in `nodes` and ends at this function.
    fn path_from(&self, nodes: &[&Expr]) -> Option<Vec<String>> {
        let mut pending: VecDeque<(Func, Option<Func>)> = callees(nodes).map(|func| (func.clone(), None)).collect();
        let mut callers = FxHashMap::default();
        while let Some((func, caller)) = pending.pop_front() {
            if let Entry::Vacant(entry) = callers.entry(func.id()) {
                entry.insert(caller);
                let body = func.body().clone();
                pending.extend(callees(&Expr::nodes(body.exprs())).map(|callee| (callee.clone(), Some(func.clone()))));
            }
        }
        callers.get(&self.id())?;
        let backwards = std::iter::successors(Some(self), |func| callers[&func.id()].as_ref());
        let mut path: Vec<String> = backwards.map(|func| func.name().to_owned()).collect();
        path.reverse();
        Some(path)
    }

    /// Each variable must stand alone, in its own axis, wherever the update reads or writes the function. Its
    /// values are then independent, whatever the schedule.
    fn check_pure_variables(&self, update: &Assignment, nodes: &[&Expr]) -> Result<()> {
        let vars = self.vars();
        let own_reads = || nodes.iter().filter(|e| matches!(e.form(), Form::OwnValue(_))).map(|e| e.args());
        if let Some(var) = vars.iter().find(|var| update.domain.iter().any(|axis| axis.name == var.name())) {
            return Err(Error::new(format!("`{var:?}` names both a variable and a reduction variable"))
                .help("rename one of them"));
        }
        let mut seen = FxHashSet::default();
        for var in nodes.iter().filter_map(|e| e.as_var()).filter(|&var| seen.insert(var)) {
            let Some(axis) =
                vars.iter().position(|&own| own == var).filter(|&axis| update.at[axis].as_var() == Some(var))
            else {
                return Err(Error::new(format!(
                    "the update uses `{var:?}`, but does not have it alone in its own place on the left"
                ))
                .help("use a reduction variable to run over those coordinates in order"));
            };
            if own_reads().any(|at| at[axis].as_var() != Some(var)) {
                return Err(Error::new(format!(
                    "the update reads `{}` at another `{var:?}` than it writes",
                    self.name()
                ))
                .help(format!("use a reduction variable in place of `{var:?}`, so that the order is defined")));
            }
        }
        Ok(())
    }

    fn mark_callees(&self, nodes: &[&Expr]) {
        for callee in callees(nodes) {
            callee.body().used_by.get_or_insert_with(|| self.reference().name);
        }
    }
}

pub(super) fn check_rank(name: &str, rank: usize) -> Result<()> {
    if rank <= MOST_AXES {
        return Ok(());
    }
    Err(Error::new(format!("`{name}` has {rank} axes, but the limit is {MOST_AXES}")))
}

pub(super) fn callees<'a>(nodes: &[&'a Expr]) -> impl Iterator<Item = &'a Func> {
    nodes.iter().filter_map(|e| if let Form::Call(callee, _) = e.form() { Some(callee) } else { None })
}

/// The one reduction domain that `roots` use, starting from `found`.
pub(super) fn only_domain<'a>(
    mut found: Option<RDom>,
    roots: impl IntoIterator<Item = &'a Expr>,
) -> Result<Option<RDom>> {
    for e in Expr::nodes(roots) {
        if let Form::RVar(domain, _) = e.form()
            && !found.get_or_insert_with(|| domain.clone()).is(domain)
        {
            let first = found.as_ref().map_or("", RDom::name);
            return Err(Error::new(format!(
                "two reduction domains are used at once, `{first}` and `{}`",
                domain.name()
            ))
            .help("make one domain with the axes of both"));
        }
    }
    Ok(found)
}
