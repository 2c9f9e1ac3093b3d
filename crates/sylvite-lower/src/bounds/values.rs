//! Value bounds: the intervals of the functions whose values are used as coordinates.

use crate::graph::{FuncId, Graph};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::cell::RefCell;
use sylvite_ir::{ArrayId, ExprId, ExprMap, Flags, Interval, Intervals, Ir, Op, Range, Scope, Type, VarId};

/// How many functions deep a value is followed back to the coordinates that it was asked for at.
const DEEPEST: usize = 4;

/// What is known of functions' values. It is taken from the algorithm as written.
#[derive(Default)]
pub(crate) struct Values {
    /// Over all coordinates.
    everywhere: FxHashMap<ArrayId, Interval>,
    /// Pure functions whose values follow from their coordinates, such as `x / 2`.
    formulas: FxHashMap<ArrayId, Formula>,
    asked: RefCell<FxHashMap<Question, Interval>>,
}

/// A function's value, and the intervals of its coordinates.
type Question = (ArrayId, SmallVec<[Interval; 4]>);

#[derive(Clone)]
struct Formula {
    vars: Vec<VarId>,
    value: ExprId,
    depth: usize,
}

/// The intervals of some variables, and of every function's values.
pub(crate) struct Bindings<'a> {
    pub ir: &'a Ir,
    pub values: &'a Values,
    pub vars: SmallVec<[(VarId, Interval); 8]>,
}

impl Scope for Bindings<'_> {
    fn var(&mut self, var: VarId) -> Option<Interval> {
        self.vars.iter().find(|binding| binding.0 == var).map(|binding| binding.1)
    }

    fn load_needs_coordinates(&mut self, array: ArrayId) -> bool {
        self.values.formulas.contains_key(&array)
    }

    fn load(&mut self, array: ArrayId, at: &[Interval]) -> Option<Interval> {
        let (ir, values) = (self.ir, self.values);
        let Some(formula) = values.formulas.get(&array) else { return values.everywhere.get(&array).copied() };
        let as_i32 =
            |at: &Interval| at.ends.map_or(any_coordinate(ir), |(lo, hi)| Interval::between(ir, Type::I32, lo, hi));
        let key = (array, at.iter().map(as_i32).collect::<SmallVec<_>>());
        let known = values.asked.borrow().get(&key).copied();
        let interval = known.unwrap_or_else(|| {
            let vars = formula.vars.iter().copied().zip(key.1.iter().copied()).collect();
            Intervals::new(ir, Bindings { ir, values, vars }).of(formula.value)
        });
        values.asked.borrow_mut().insert(key, interval);
        Some(interval)
    }
}

fn any_coordinate(ir: &Ir) -> Interval {
    Interval::within(ir, Type::I32, Range::of(Type::I32))
}

impl Values {
    pub fn new(graph: &Graph, ir: &Ir) -> Values {
        let (mut values, wanted) = (Values::default(), used_as_coordinates(graph, ir));
        for func in graph.order.iter().filter(|id| wanted.contains(id)).map(|&id| &graph.funcs[id]) {
            // What an `undef` leaves could be anything.
            if func.is_input() || func.external.is_some() || !func.stages[0].skips.is_empty() {
                continue;
            }
            let counters = func.stages.iter().flat_map(|stage| &stage.domain).map(|axis| axis.var);
            let vars = func.vars.iter().copied().chain(counters).map(|var| (var, any_coordinate(ir))).collect();
            let mut intervals = Intervals::new(ir, Bindings { ir, values: &values, vars });
            let hull = |value: usize| {
                func.stages.iter().map(|stage| intervals.of(stage.values[value])).reduce(|a, b| a.hull(ir, b))
            };
            let hulls: Vec<_> = (0..func.arrays.len()).filter_map(hull).collect();
            for (value, (&array, hull)) in func.arrays.iter().zip(hulls).enumerate() {
                values.everywhere.insert(array, hull);
                let value = func.stages[0].values[value];
                if let Some(depth) = values.depth(ir, value).filter(|&depth| func.is_pure() && depth < DEEPEST) {
                    values.formulas.insert(array, Formula { vars: func.vars.clone(), value, depth: depth + 1 });
                }
            }
        }
        values
    }

    /// Through how many formulas the interval of `root` depends on coordinates, if it does.
    fn depth(&self, ir: &Ir, root: ExprId) -> Option<usize> {
        let mut depths = ExprMap::<Option<usize>>::default();
        for e in ir.post_order(&[root], |e| ir.var_bits(e) != 0) {
            let deepest = |args: &[ExprId]| args.iter().filter_map(|arg| *depths.get(arg)?).max();
            let depth = match ir.op(e) {
                Op::Var(_) => Some(0),
                Op::Load(array) => self.formulas.get(&array).map(|formula| formula.depth),
                Op::Select => deepest(&ir.args(e)[1..]),
                _ => deepest(&ir.args(e)),
            };
            depths.insert(e, depth);
        }
        *depths.get(&root)?
    }

    /// Says that `copy` holds the same values as `original`.
    pub fn alias(&mut self, copy: ArrayId, original: ArrayId) {
        self.everywhere.extend(self.everywhere.get(&original).map(|&interval| (copy, interval)));
        self.formulas.extend(self.formulas.get(&original).map(|formula| (copy, formula.clone())));
    }
}

/// The functions whose values reach a coordinate.
fn used_as_coordinates(graph: &Graph, ir: &Ir) -> FxHashSet<FuncId> {
    let mut wanted = FxHashSet::default();
    for &id in graph.order.iter().rev() {
        let func = &graph.funcs[id];
        let exprs: Vec<_> = (0..func.stages.len()).flat_map(|stage| func.exprs(stage)).collect();
        let coordinates = ir.loads(&exprs).into_iter().flat_map(|load| ir.args(load));
        let mut roots: Vec<_> = coordinates.chain(func.stages.iter().flat_map(|stage| stage.at.clone())).collect();
        roots.retain(|&e| ir.has(e, Flags::LOAD));
        let mut add =
            |roots: &[ExprId]| wanted.extend(ir.loads(roots).into_iter().filter_map(|load| graph.callee(ir, load)));
        add(&roots);
        if wanted.contains(&id) {
            wanted.extend(graph.callees(ir, id));
        }
    }
    wanted
}
