//! Evaluates expressions: walks the DAG, reads the frame, and orders sums so that their invariant parts hoist.

use super::builder::{Builder, ScopeKind};
use super::syntax::{INVARIANT, POINTER, Ty, USUALLY, Value};
use smallvec::SmallVec;
use sylvite_ir::{Args, ExprId, Linear, Op, Type};

impl Builder<'_, '_> {
    fn known(&self, e: ExprId) -> Option<&Value> {
        let table = if self.ir.array_bits(e) == 0 { &self.lasting } else { &self.transient };
        table.get(&e).filter(|value| self.is_available(value))
    }

    pub fn value(&mut self, root: ExprId) -> Value {
        let mut stack: SmallVec<[(ExprId, bool); 16]> = smallvec::smallvec![(root, false)];
        while let Some((e, expanded)) = stack.pop() {
            if expanded {
                let value = self.node(e);
                let table = if self.ir.array_bits(e) == 0 { &mut self.lasting } else { &mut self.transient };
                table.insert(e, value);
            } else if self.known(e).is_none() {
                stack.push((e, true));
                stack.extend(self.prerequisites(e).into_iter().rev().map(|needed| (needed, false)));
            }
        }
        self.known(root).expect("it was just computed").clone()
    }

    /// Whether the caller computes `e`.
    fn is_in_frame(&self, e: ExprId) -> bool {
        self.ir.is_uniform(e) && !self.ir.ty(e).is_vector() && !matches!(self.ir.op(e), Op::Const(_) | Op::Reduce(_))
    }

    fn is_sum(&self, e: ExprId) -> bool {
        let ir = self.ir;
        // A product by a huge constant is an atom too.
        ir.ty(e) == Type::INDEX && matches!(ir.op(e), Op::Add | Op::Mul) && Linear::of(ir, e).terms[..] != [(e, 1)]
    }

    /// An index as a sum in which all that the caller can compute is one term.
    fn terms(&self, index: ExprId) -> Linear {
        let mut sum = Linear::of(self.ir, index);
        let fixed = sum.extract(|atom| self.ir.is_uniform(atom));
        sum.terms.extend((!fixed.terms.is_empty()).then(|| (fixed.build(self.ir), 1)));
        sum
    }

    /// What [`Builder::node`] asks for the value of. Having those ready keeps it from recursing.
    fn prerequisites(&self, e: ExprId) -> Args {
        let (ir, args) = (self.ir, self.ir.args(e));
        let atoms = |index| self.terms(index).terms.into_iter().map(|term| term.0);
        match ir.op(e) {
            _ if self.is_in_frame(e) => Args::new(),
            _ if self.is_sum(e) => atoms(e).collect(),
            op if op.array().is_some() => atoms(args[0]).chain(args[1..].iter().copied()).collect(),
            Op::Select if ir.op(args[0]) == Op::Likely => Args::from_slice(&args[..2]),
            _ => args,
        }
    }

    fn node(&mut self, e: ExprId) -> Value {
        let (ir, ty) = (self.ir, self.ir.ty(e));
        match ir.op(e) {
            _ if self.is_in_frame(e) => {
                let (next, frame) = (self.shared.buffers.len() + self.shared.frame.len(), self.frame.clone());
                let slot = *self.shared.slots.entry(e).or_insert(next);
                self.shared.frame.extend((slot == next).then_some(e));
                self.read_word(&frame, slot, ty.into())
            }
            _ if self.is_sum(e) => {
                let (groups, constant) = self.groups(e);
                let sum = groups.into_iter().chain(constant).reduce(|sum, term| self.binary("add", &sum, &term));
                sum.expect("a sum has terms")
            }
            Op::Const(word) => Value::constant(ty, word),
            Op::Var(var) => self.vars[&var].clone(),
            op if op.array().is_some() => self.load(e),
            Op::Select if ir.op(ir.arg(e, 0)) == Op::Likely => self.select_lazily(e),
            _ => {
                let args: SmallVec<[Value; 3]> = ir.args(e).into_iter().map(|arg| self.value(arg)).collect();
                self.arithmetic(e, &args)
            }
        }
    }

    /// The terms of an index added up scope by scope, outermost first, and its constant unless that is 0.
    pub fn groups(&mut self, index: ExprId) -> (Vec<Value>, Option<Value>) {
        let sum = self.terms(index);
        let scaled = |(atom, factor)| {
            let value = self.value(atom);
            if factor == 1 { value } else { self.binary("mul", &value, &Value::number(Type::INDEX, factor)) }
        };
        let mut terms: Vec<Value> = sum.terms.into_iter().map(scaled).collect();
        terms.sort_by_key(|term| term.depth);
        let mut group =
            |terms: &[Value]| terms[1..].iter().fold(terms[0].clone(), |sum, term| self.binary("add", &sum, term));
        let groups = terms.chunk_by(|a, b| a.depth == b.depth).map(&mut group).collect();
        (groups, (sum.constant != 0).then(|| Value::number(Type::INDEX, sum.constant)))
    }

    /// The address of one 8-byte word of a frame, closure or context.
    pub fn word(&mut self, words: &Value, slot: usize) -> Value {
        self.pure(POINTER, &[words], format!("getelementptr i64, {words}, i64 {slot}"))
    }

    /// A word that does not change while this function runs. A short value is in its low bytes.
    pub fn read_word(&mut self, words: &Value, slot: usize, ty: Ty) -> Value {
        let address = self.word(words, slot);
        self.pure(ty, &[&address], format!("load {ty}, {address}{INVARIANT}"))
    }

    /// A `select` whose second arm is rare and costly, as in the math library: skips it if no lane needs it.
    fn select_lazily(&mut self, e: ExprId) -> Value {
        let ir = self.ir;
        let (usual, cheap, label) = (self.value(ir.arg(e, 0)), self.value(ir.arg(e, 1)), self.fresh());
        let all = if ir.ty(e).is_vector() {
            self.reduce(sylvite_ir::Combine::And, ir.ty(e).mask(), &usual)
        } else {
            usual.clone()
        };
        self.open(ScopeKind::Conditional);
        let costly = self.value(ir.arg(e, 2));
        let mixed = self.select(&usual, &cheap, &costly);
        let text = self.close();
        self.text(format_args!(
            "  br label %usual{label}\nusual{label}:\n  br {all}, label %both{label}, label %rare{label}{USUALLY}\n"
        ));
        self.text(format_args!(
            "rare{label}:\n{text}  br label %mixed{label}\nmixed{label}:\n  br label %both{label}\nboth{label}:\n"
        ));
        self.effect(
            cheap.ty,
            format_args!("phi {} [{}, %usual{label}], [{}, %mixed{label}]", cheap.ty, cheap.name, mixed.name),
        )
    }
}
