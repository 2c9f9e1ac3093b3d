//! Walks over expressions. Each visits a shared node once and keeps its stack on the heap.

use crate::{Args, ExprId, Flags, Ir, Op, VarId};
use rustc_hash::{FxHashMap, FxHashSet};

/// A table with an entry for some expressions.
pub type ExprMap<T> = FxHashMap<ExprId, T>;

/// What [`Ir::rewrite`] should put in place of a node.
pub enum Rewrite {
    /// This expression.
    Done(ExprId),
    /// What this expression is rewritten to in turn.
    Again(ExprId),
}

impl Ir {
    /// The nodes under `roots`, operands before their users. A node that `enter` refuses is left out, with all
    /// that is reached only through it.
    pub fn post_order(&self, roots: &[ExprId], mut enter: impl FnMut(ExprId) -> bool) -> Vec<ExprId> {
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        let mut stack: Vec<_> = roots.iter().rev().map(|&root| (root, false)).collect();
        while let Some((e, expanded)) = stack.pop() {
            if expanded {
                order.push(e);
            } else if enter(e) && seen.insert(e) {
                stack.push((e, true));
                stack.extend(self.args(e).iter().rev().map(|&arg| (arg, false)));
            }
        }
        order
    }

    /// Rebuilds `root` from the leaves up. `node` gets each node that `enter` accepts, with its rebuilt operands.
    /// `done` holds the results so far; sharing it between calls shares the work.
    pub fn rewrite(
        &self,
        root: ExprId,
        done: &mut ExprMap<ExprId>,
        mut enter: impl FnMut(ExprId) -> bool,
        mut node: impl FnMut(ExprId, &[ExprId]) -> Rewrite,
    ) -> ExprId {
        enum Task {
            Enter(ExprId),
            Rebuild(ExprId),
            Forward(ExprId, ExprId),
        }
        let result = |done: &ExprMap<ExprId>, e: ExprId| done.get(&e).copied().unwrap_or(e);
        let mut stack = smallvec::SmallVec::<[Task; 16]>::new();
        stack.push(Task::Enter(root));
        while let Some(task) = stack.pop() {
            match task {
                Task::Enter(e) if !done.contains_key(&e) && enter(e) => {
                    stack.push(Task::Rebuild(e));
                    stack.extend(self.args(e).into_iter().rev().map(Task::Enter));
                }
                Task::Enter(_) => {}
                Task::Rebuild(e) => {
                    let args: Args = self.args(e).iter().map(|&arg| result(done, arg)).collect();
                    match node(e, &args) {
                        Rewrite::Done(new) => drop(done.insert(e, new)),
                        Rewrite::Again(next) => stack.extend([Task::Forward(e, next), Task::Enter(next)]),
                    }
                }
                Task::Forward(e, next) => drop(done.insert(e, result(done, next))),
            }
        }
        result(done, root)
    }

    /// [`Ir::rewrite`], where `node` names a replacement or leaves the node to be rebuilt and simplified.
    pub fn map(
        &self,
        root: ExprId,
        done: &mut ExprMap<ExprId>,
        enter: impl FnMut(ExprId) -> bool,
        mut node: impl FnMut(ExprId, &[ExprId]) -> Option<ExprId>,
    ) -> ExprId {
        self.rewrite(root, done, enter, |e, args| Rewrite::Done(node(e, args).unwrap_or_else(|| self.rebuild(e, args))))
    }

    /// `e` with other operands, simplified if they differ from its own.
    pub fn rebuild(&self, e: ExprId, args: &[ExprId]) -> ExprId {
        if self.args(e)[..] == *args { e } else { self.make(self.op(e), self.ty(e), args) }
    }

    /// A function that replaces variables, which must not be arguments, by expressions.
    pub fn substitution(&self, pairs: impl IntoIterator<Item = (VarId, ExprId)>) -> impl FnMut(ExprId) -> ExprId {
        let (mut done, mut bits) = (ExprMap::default(), 0);
        for (var, value) in pairs {
            done.insert(self.var(var), value);
            bits |= var.bit();
        }
        move |root| self.map(root, &mut done, |e| self.var_bits(e) & bits != 0, |_, _| None)
    }

    /// `e` with `value` in place of `var`.
    pub fn substitute(&self, e: ExprId, var: VarId, value: ExprId) -> ExprId {
        if self.var_bits(e) & var.bit() == 0 { e } else { self.substitution([(var, value)])(e) }
    }

    /// Whether `var`, which must not be an argument, occurs in `e`.
    pub fn depends_on(&self, e: ExprId, var: VarId) -> bool {
        let possible = |e| self.var_bits(e) & var.bit() != 0;
        let (mut stack, mut seen) = (smallvec::SmallVec::<[ExprId; 16]>::new(), FxHashSet::default());
        stack.extend(possible(e).then_some(e));
        while let Some(e) = stack.pop() {
            if self.op(e) == Op::Var(var) {
                return true;
            }
            let args = self.args(e);
            let mut next = args.iter().copied().filter(|&arg| possible(arg));
            // A chain needs no record of what was seen, and most of these walks are chains.
            match (next.next(), next.clone().next()) {
                (Some(only), None) if stack.is_empty() => stack.push(only),
                (first, _) => stack.extend(first.into_iter().chain(next).filter(|&arg| seen.insert(arg))),
            }
        }
        false
    }

    /// The variables in `roots` that are not arguments.
    pub fn free_vars(&self, roots: &[ExprId]) -> Vec<VarId> {
        let nodes = self.post_order(roots, |e| self.var_bits(e) != 0);
        nodes.into_iter().filter_map(|e| self.as_var(e)).collect()
    }

    /// The nodes in `roots` that use an array, operands before their users.
    pub fn loads(&self, roots: &[ExprId]) -> Vec<ExprId> {
        let mut nodes = self.post_order(roots, |e| self.has(e, Flags::LOAD));
        nodes.retain(|&e| self.op(e).array().is_some());
        nodes
    }

    /// A function that removes the marks of `likely` and `unsafe_promise_clamped`.
    pub fn without_hints(&self) -> impl FnMut(ExprId) -> ExprId {
        let mut done = ExprMap::default();
        move |root| {
            let marked = |e| self.has(e, Flags::LIKELY) || self.has(e, Flags::PROMISE);
            self.map(root, &mut done, marked, |e, args| matches!(self.op(e), Op::Likely | Op::Promise).then(|| args[0]))
        }
    }

    /// The operands of a tree of `op` nodes, left to right.
    pub fn flatten(&self, e: ExprId, op: Op) -> Vec<ExprId> {
        let (mut leaves, mut stack, mut seen) = (Vec::new(), vec![e], FxHashSet::default());
        while let Some(e) = stack.pop() {
            // A shared inner node stays whole the second time, or a DAG could unfold exponentially.
            match self.operands(e, op) {
                Some([a, b]) if seen.insert(e) => stack.extend([b, a]),
                _ => leaves.push(e),
            }
        }
        leaves
    }
}
