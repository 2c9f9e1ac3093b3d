//! Recognizes updates that fold a value into each element with an associative operation.

use crate::graph::Func;
use sylvite_ir::{Combine, ExprId, Flags, Ir, Op, Range, Type};

/// An update of the form `f(at) = combine(f(at), operands)`.
pub(crate) struct Reducer {
    /// One for each value.
    pub parts: Vec<Part>,
    /// Whether the operands can come in any order.
    pub commutes: bool,
    /// Whether regrouping them keeps every bit.
    pub exact: bool,
}

pub(crate) struct Part {
    /// What is folded in. It does not read the function.
    pub operand: ExprId,
    pub fold: Fold,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fold {
    /// A commutative operation on this value alone.
    Plain(Op),
    /// Takes the operand when that of the value `key` is strictly less than the element's, or greater for `Max`.
    Follows { key: usize, extreme: Op },
}

impl Reducer {
    pub fn of(ir: &Ir, func: &Func, stage: usize) -> Option<Reducer> {
        let definition = &func.stages[stage];
        let own: Vec<_> = func.arrays.iter().map(|&array| ir.load(array, &definition.at)).collect();
        let reads_own = |e: ExprId| {
            ir.has(e, Flags::LOAD)
                && ir
                    .loads(&[e])
                    .into_iter()
                    .any(|load| func.arrays.iter().any(|&array| ir.op(load) == Op::Load(array)))
        };
        if !definition.skips.is_empty() || definition.at.iter().chain(&definition.predicates).any(|&e| reads_own(e)) {
            return None;
        }
        let part = |(&value, &element): (&ExprId, &ExprId)| {
            plain(ir, value, element).or_else(|| follower(ir, value, element, &own))
        };
        let parts: Vec<Part> = definition.values.iter().zip(&own).map(part).collect::<Option<_>>()?;
        let agrees = |(value, part): (usize, &Part)| match part.fold {
            Fold::Plain(_) => true,
            Fold::Follows { key, extreme } => {
                let compared = ir.args(ir.arg(definition.values[value], 0));
                [Fold::Plain(extreme), part.fold].contains(&parts[key].fold) && compared.contains(&parts[key].operand)
            }
        };
        if parts.iter().any(|part| reads_own(part.operand)) || !parts.iter().enumerate().all(agrees) {
            return None;
        }
        // Of several failed requirements, any may be reported.
        let users = &parts[..parts.len() - func.failure_arrays];
        let is_float = |part: &Part| ir.ty(part.operand).is_float();
        let commutes = |(value, part): (usize, &Part)| !matches!(part.fold, Fold::Follows { key, .. } if key != value || is_float(part));
        let rounds = |part: &Part| is_float(part) && matches!(part.fold, Fold::Plain(Op::Add | Op::Mul));
        Some(Reducer { commutes: users.iter().enumerate().all(commutes), exact: !users.iter().any(rounds), parts })
    }

    /// The operation of each value, if they are all independent and a store can do them.
    pub fn combines(&self) -> Option<Vec<Combine>> {
        self.parts.iter().map(|part| if let Fold::Plain(op) = part.fold { op.combine() } else { None }).collect()
    }

    /// The values that folding in leaves unchanged.
    pub fn identities(&self, ir: &Ir) -> Vec<ExprId> {
        let of_part = |(value, part): (usize, &Part)| match (part.fold, ir.ty(part.operand)) {
            (Fold::Plain(op @ (Op::Min | Op::Max)), ty) if self.is_key(value) => furthest(ir, ty, op),
            (Fold::Plain(op), ty) => identity(ir, op, ty),
            (Fold::Follows { key, extreme }, ty) if key == value => furthest(ir, ty, extreme),
            (Fold::Follows { .. }, ty) => ir.number(ty, 0),
        };
        self.parts.iter().enumerate().map(of_part).collect()
    }

    fn is_key(&self, value: usize) -> bool {
        self.parts.iter().any(|part| matches!(part.fold, Fold::Follows { key, .. } if key == value))
    }

    /// The values after `operands` are folded into `elements`.
    pub fn apply(&self, ir: &Ir, elements: &[ExprId], operands: &[ExprId]) -> Vec<ExprId> {
        let fold = |(value, part): (usize, &Part)| match part.fold {
            Fold::Plain(op) => ir.binary(op, elements[value], operands[value]),
            Fold::Follows { key, extreme } => {
                let (low, high) = if extreme == Op::Min { (operands, elements) } else { (elements, operands) };
                ir.select(ir.lt(low[key], high[key]), operands[value], elements[value])
            }
        };
        self.parts.iter().enumerate().map(fold).collect()
    }
}

/// The operand with which an associative `op` changes nothing.
pub(crate) fn identity(ir: &Ir, op: Op, ty: Type) -> ExprId {
    match op {
        Op::Min | Op::Max if ty.is_float() => ir.float(ty, f64::NAN),
        Op::Min | Op::Max => furthest(ir, ty, op),
        Op::Add if ty.is_float() => ir.float(ty, -0.0),
        Op::Mul => ir.number(ty, 1),
        Op::And => ir.number(ty, -1),
        _ => ir.number(ty, 0),
    }
}

/// The value that loses every `op`, which is `Min` or `Max`.
fn furthest(ir: &Ir, ty: Type, op: Op) -> ExprId {
    match ty.is_float() {
        true => ir.float(ty, if op == Op::Min { f64::INFINITY } else { f64::NEG_INFINITY }),
        false => ir.number(ty, if op == Op::Min { Range::of(ty).hi } else { Range::of(ty).lo }),
    }
}

/// `value` as `element op operand`, where `element` may be anywhere in a chain of `op`.
fn plain(ir: &Ir, value: ExprId, element: ExprId) -> Option<Part> {
    let ty = ir.ty(value);
    if value == element {
        let op = if ty.is_bool() { Op::Or } else { Op::Max };
        return Some(Part { operand: identity(ir, op, ty), fold: Fold::Plain(op) });
    }
    let op = match ir.op(value) {
        Op::Sub | Op::MulAdd => Op::Add,
        Op::SaturatingAdd if !ty.is_signed() => Op::SaturatingAdd,
        op => op.combine()?.op(),
    };
    let mut on_path = rustc_hash::FxHashSet::from_iter([element]);
    for e in ir.post_order(&[value], |e| ir.has(e, Flags::LOAD)) {
        if ir.args(e).iter().any(|arg| on_path.contains(arg)) {
            on_path.insert(e);
        }
    }
    let (mut rest, mut operand) = (value, None);
    while rest != element {
        let (next, term) = match (ir.op(rest), &ir.args(rest)[..]) {
            (Op::Sub, &[a, b]) if op == Op::Add => (a, (-ir.term(b)).id),
            (Op::MulAdd, &[a, b, c]) if op == Op::Add => (c, ir.mul(a, b)),
            (same, &[a, b]) if same == op => {
                if on_path.contains(&a) {
                    (a, b)
                } else {
                    (b, a)
                }
            }
            _ => return None,
        };
        (rest, operand) = (next, Some(operand.map_or(term, |later| ir.binary(op, term, later))));
    }
    Some(Part { operand: operand?, fold: Fold::Plain(op) })
}

/// `value` as `select(better, operand, element)`, where `better` compares something with one of `own`.
fn follower(ir: &Ir, value: ExprId, element: ExprId, own: &[ExprId]) -> Option<Part> {
    let [better, operand, _] = ir.operands(value, Op::Select).filter(|&[_, _, kept]| kept == element)?;
    let [low, high] = ir.operands(better, Op::Lt)?;
    let side = |side: ExprId, extreme| Some(Fold::Follows { key: own.iter().position(|&e| e == side)?, extreme });
    Some(Part { operand, fold: side(high, Op::Min).or_else(|| side(low, Op::Max))? })
}
