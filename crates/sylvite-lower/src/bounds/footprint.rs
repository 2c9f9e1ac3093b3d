//! What one stage reads and writes while its variables stay in given spans.

use super::values::{Bindings, Values};
use super::{Region, Span};
use crate::graph::{FuncId, Graph, Stage};
use crate::schedule::StageId;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::rc::Rc;
use sylvite_ir::{ExprId, Flags, Interval, Intervals, Ir, Linear, Op, Type, VarId};

/// The spans of a stage's pure and reduction variables.
pub(crate) type VarSpans = SmallVec<[(VarId, Span); 8]>;

/// A box of one function that a stage touches.
pub(crate) struct Touch {
    pub func: FuncId,
    pub region: Region,
    /// A bit for each axis whose span might not shrink when the stage's spans do. Intervals are sound for every
    /// operation, but are only known to nest for sums, quotients, `min` and `max`.
    pub irregular: u64,
}

/// The distinct coordinates at which a stage touches one function, axis by axis.
struct Access {
    func: FuncId,
    axes: Vec<Vec<ExprId>>,
    irregular: u64,
}

/// Computes footprints, and remembers what each stage accesses.
pub(crate) struct Footprints {
    pub values: Values,
    /// Whether reduction domains may be empty.
    pub careful: bool,
    accesses: RefCell<FxHashMap<StageId, Rc<[Access]>>>,
}

pub(crate) fn axis_bit(axis: usize) -> u64 {
    1 << (axis % 64)
}

impl Footprints {
    pub fn new(values: Values, careful: bool) -> Footprints {
        Footprints { values, careful, accesses: RefCell::default() }
    }

    /// To be called when the graph's definitions have changed.
    pub fn forget(&mut self) {
        self.accesses.get_mut().clear();
    }

    /// A bool: whether the domain of `stage` has any points.
    pub fn domain_is_live(&self, ir: &Ir, stage: &Stage) -> ExprId {
        let extents = stage.domain.iter().map(|axis| ir.cast(Type::INDEX, axis.extent));
        let lives = extents.map(|extent| ir.le(ir.index(1), extent));
        ir.all(lives.filter(|&live| self.careful || ir.as_bool(live).is_some()))
    }

    /// The spans of a stage's variables while it computes `region`.
    pub fn var_spans(graph: &Graph, ir: &Ir, id: FuncId, stage: usize, region: &Region) -> VarSpans {
        let func = &graph.funcs[id];
        let pure = (0..func.rank()).filter(|&axis| func.axis_is_pure(ir, stage, axis));
        let domain = func.stages[stage].domain.iter().map(|axis| (axis.var, Span::sized(ir, axis.min, axis.extent)));
        pure.map(|axis| (func.vars[axis], region.spans[axis])).chain(domain).collect()
    }

    /// What `stage` reads, and last of all what it writes if it is an update.
    pub fn of(
        &self,
        graph: &Graph,
        ir: &Ir,
        id: FuncId,
        stage: usize,
        mut vars: VarSpans,
        mut live: ExprId,
    ) -> Vec<Touch> {
        let definition = &graph.funcs[id].stages[stage];
        let narrowed = self.narrow(ir, definition, &mut vars, &mut live);
        let mut intervals = self.intervals(ir, &vars);
        let mut touch = |access: &Access| {
            let mut span = |coordinates: &Vec<ExprId>| {
                let spans = coordinates.iter().map(|&e| intervals.ends(e)).map(|(lo, hi)| Span { lo, hi });
                spans.reduce(|a, b| a.hull(ir, b)).expect("an access has a coordinate for each axis")
            };
            let irregular = if narrowed || definition.overhangs { u64::MAX } else { access.irregular };
            Touch {
                func: access.func,
                region: Region { spans: access.axes.iter().map(&mut span).collect(), live },
                irregular,
            }
        };
        self.accesses(graph, ir, id, stage).iter().map(&mut touch).collect()
    }

    fn intervals<'a>(&'a self, ir: &'a Ir, vars: &VarSpans) -> Intervals<'a, Bindings<'a>> {
        let vars =
            vars.iter().map(|&(var, span)| (var, Interval::between(ir, Type::INDEX, span.lo, span.hi))).collect();
        Intervals::new(ir, Bindings { ir, values: &self.values, vars })
    }

    /// Shrinks the spans of variables that predicates such as `r < n` limit. Returns whether there were any.
    fn narrow(&self, ir: &Ir, stage: &Stage, vars: &mut VarSpans, live: &mut ExprId) -> bool {
        let plain = stage.predicates.iter().filter(|&&predicate| !ir.has(predicate, Flags::LOAD));
        let mut narrowed = false;
        for condition in plain.flat_map(|&predicate| ir.flatten(predicate, Op::And)) {
            let op = ir.op(condition);
            if !matches!(op, Op::Le | Op::Eq) || !ir.ty(ir.arg(condition, 0)).is_index() {
                continue;
            }
            for sign in if op == Op::Eq { &[1, -1][..] } else { &[1] } {
                for position in 0..vars.len() {
                    let (var, span) = vars[position];
                    let mut rest = Linear::difference(ir, ir.arg(condition, 0), ir.arg(condition, 1)).scaled(*sign);
                    let factor = rest.take(ir.var(var));
                    if factor == 0 {
                        continue;
                    }
                    // factor * var + rest <= 0
                    let least = self.intervals(ir, vars).ends(rest.build(ir)).0;
                    let limit = ir.div(ir.sub(ir.index(0), least), ir.index(factor.abs()));
                    let span = match factor > 0 {
                        true => Span { hi: ir.min(span.hi, limit), ..span },
                        false => Span { lo: ir.max(span.lo, ir.sub(ir.index(0), limit)), ..span },
                    };
                    if span != vars[position].1 {
                        (vars[position].1, *live) = (span, ir.and(*live, ir.le(span.lo, span.hi)));
                    }
                    narrowed = true;
                }
            }
        }
        narrowed
    }

    fn accesses(&self, graph: &Graph, ir: &Ir, id: FuncId, stage: usize) -> Rc<[Access]> {
        let find = || {
            let func = &graph.funcs[id];
            let (mut accesses, mut positions, mut seen) =
                (Vec::<Access>::new(), FxHashMap::default(), FxHashSet::default());
            let reads = ir
                .loads(&func.exprs(stage))
                .into_iter()
                .filter_map(|load| Some((graph.callee(ir, load)?, false, ir.args(load))));
            let write = (stage > 0).then(|| (id, true, func.stages[stage].at[..].into()));
            for (callee, written, at) in reads.chain(write) {
                let position = *positions.entry((callee, written)).or_insert_with(|| {
                    accesses.push(Access { func: callee, axes: vec![Vec::new(); at.len()], irregular: 0 });
                    accesses.len() - 1
                });
                for (axis, &e) in at.iter().enumerate().filter(|&(axis, &e)| seen.insert((position, axis, e))) {
                    accesses[position].axes[axis].push(e);
                    accesses[position].irregular |= if is_regular(ir, e) { 0 } else { axis_bit(axis) };
                }
            }
            accesses.into()
        };
        self.accesses.borrow_mut().entry((id, stage)).or_insert_with(find).clone()
    }
}

fn is_regular(ir: &Ir, coordinate: ExprId) -> bool {
    ir.post_order(&[coordinate], |e| !ir.is_uniform(e)).into_iter().all(|e| match ir.op(e) {
        Op::Var(_) | Op::Add | Op::Min | Op::Max | Op::Likely => true,
        Op::Mul => ir.args(e).iter().any(|&arg| ir.is_uniform(arg)),
        Op::Div => ir.is_uniform(ir.arg(e, 1)),
        _ => false,
    })
}
