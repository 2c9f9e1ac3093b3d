//! Expressions as users build them: immutable, shared and typed.

use super::input::Shaped;
use super::location::here;
use super::{AnyInput, AnyParam, Func, RDom, Var, typing};
use crate::Scalar;
use crate::schedule::Field;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use std::sync::Arc;
use sylvite_ir::{Message, Op, Type};
use sylvite_runtime::{ElementType, Error, Result, bf16, f16};

/// A value that may depend on coordinates, parameters, inputs and functions.
///
/// Operators take expressions by value or by reference, so `&a * &a` needs no clone.
#[derive(Clone)]
pub struct Expr(Arc<Node>);

struct Node {
    form: Form,
    ty: Type,
    args: Vec<Expr>,
}

#[derive(Clone)]
pub(super) enum Form {
    /// Arithmetic, a typed constant or `undef`.
    Op(Op),
    /// A literal that will take the type of what it meets.
    Integer(i128),
    /// Likewise.
    Real(f64),
    Var(Var),
    RVar(RDom, usize),
    /// An axis of the domain of the definition or predicate that holds this. Unlike `RVar`, it makes no cycle.
    DomainAxis(usize),
    Param(AnyParam),
    Shape(Shaped, usize, Field),
    Read(AnyInput),
    /// One value of a function.
    Call(Func, usize),
    /// One value of the function whose update holds this. Unlike `Call`, it makes no cycle.
    OwnValue(usize),
    Strict,
    Random,
    Require(Arc<Message>),
    Print(Arc<Message>),
    Mistake(Error),
}

impl Expr {
    /// A new node, or the mistake that one of its operands holds.
    pub(super) fn node(form: Form, ty: Type, args: Vec<Expr>) -> Expr {
        match args.iter().find(|arg| arg.check().is_err()) {
            Some(mistake) => mistake.clone(),
            None => Expr(Arc::new(Node { form, ty, args })),
        }
    }

    pub(super) fn leaf(form: Form, ty: Type) -> Expr {
        Expr::node(form, ty, Vec::new())
    }

    pub(super) fn op<const N: usize>(op: Op, ty: Type, args: [Expr; N]) -> Expr {
        Expr::node(Form::Op(op), ty, args.into())
    }

    /// What `build` makes of `operands`, unless it fails or one of them holds a mistake.
    #[track_caller]
    pub(super) fn checked<const N: usize>(operands: [Expr; N], build: impl FnOnce([Expr; N]) -> Result<Expr>) -> Expr {
        let earlier = operands.iter().try_for_each(Expr::check);
        Expr::or_mistake(earlier.and_then(|()| build(operands)))
    }

    #[track_caller]
    pub(super) fn or_mistake(built: Result<Expr>) -> Expr {
        match built {
            Ok(expr) => expr,
            Err(error) => Expr::leaf(Form::Mistake(error.at(&here())), Type::I32),
        }
    }

    /// An integer literal, which takes the type of the operand beside it and must fit that. Alone it is an i32.
    pub fn integer(value: i128) -> Expr {
        Expr::leaf(Form::Integer(value), Type::I32)
    }

    /// A float literal, which takes the type of a float beside it at full precision. Otherwise it is an f32.
    pub fn real(value: f64) -> Expr {
        Expr::leaf(Form::Real(value), Type::F32)
    }

    /// The type of its value.
    pub fn element(&self) -> ElementType {
        self.0.ty.element()
    }

    /// The mistake that was made in building this expression, if any.
    pub fn check(&self) -> Result<()> {
        if let Form::Mistake(error) = self.form() { Err(error.clone()) } else { Ok(()) }
    }

    /// The variable that this expression is, if it is one.
    pub fn as_var(&self) -> Option<Var> {
        if let Form::Var(var) = self.form() { Some(*var) } else { None }
    }

    /// The value of an integer literal or constant.
    pub fn as_integer(&self) -> Option<i128> {
        match self.form() {
            Form::Integer(value) => Some(*value),
            Form::Op(Op::Const(word)) if !self.ty().is_float() => Some(self.ty().integer(*word)),
            _ => None,
        }
    }

    /// The value of a literal or constant as an `element`, which must be able to hold it.
    pub fn to_scalar(&self, element: ElementType) -> Result<Scalar> {
        match *typing::widen_to("the value", self.clone(), element.into())?.form() {
            Form::Op(Op::Const(word)) => Ok(Scalar::from_word(element, word)),
            _ => Err(Error::new("the value must be a constant")),
        }
    }

    /// Whether this node is known before any point is computed, provided that its operands are.
    pub(super) fn is_fixed(&self) -> bool {
        match self.form() {
            Form::Op(op) => *op != Op::Undef,
            form => matches!(form, Form::Integer(_) | Form::Real(_) | Form::Param(_) | Form::Shape(..) | Form::Strict),
        }
    }

    /// Whether it depends only on parameters and the shapes of buffers.
    pub(super) fn is_uniform(&self) -> bool {
        Expr::nodes([self]).into_iter().all(Expr::is_fixed)
    }

    pub(super) fn ty(&self) -> Type {
        self.0.ty
    }

    pub(super) fn form(&self) -> &Form {
        &self.0.form
    }

    pub(super) fn args(&self) -> &[Expr] {
        &self.0.args
    }

    /// Tells this node from all others that are alive.
    pub(super) fn key(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// The distinct nodes under `roots`, operands before their users.
    pub(super) fn nodes<'a>(roots: impl IntoIterator<Item = &'a Expr>) -> Vec<&'a Expr> {
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        let mut stack: Vec<_> = roots.into_iter().map(|root| (root, false)).collect();
        stack.reverse();
        while let Some((e, expanded)) = stack.pop() {
            if expanded {
                order.push(e);
            } else if seen.insert(e.key()) {
                stack.push((e, true));
                stack.extend(e.args().iter().rev().map(|arg| (arg, false)));
            }
        }
        order
    }

    /// Gives another form to the nodes under `roots` that `replace` names one for. Sharing is kept.
    pub(super) fn reform(roots: &mut [&mut Expr], mut replace: impl FnMut(&Form) -> Option<Form>) {
        let mut changed = FxHashMap::<usize, Expr>::default();
        for e in Expr::nodes(roots.iter().map(|root| &**root)) {
            let form = replace(e.form());
            if form.is_some() || e.args().iter().any(|arg| changed.contains_key(&arg.key())) {
                let args = e.args().iter().map(|arg| changed.get(&arg.key()).unwrap_or(arg).clone()).collect();
                changed.insert(e.key(), Expr::node(form.unwrap_or_else(|| e.form().clone()), e.ty(), args));
            }
        }
        for root in roots {
            if let Some(new) = changed.get(&root.key()) {
                **root = new.clone();
            }
        }
    }
}

type Remains = (Form, Vec<Expr>);

thread_local! {
    /// `Some` while a node is being dropped on this thread.
    static TO_DROP: RefCell<Option<Vec<Remains>>> = const { RefCell::new(None) };
}

// A chain of operations or functions can be longer than the stack is deep, so only the outermost drop does any
// work: the others queue what they own.
impl Drop for Node {
    fn drop(&mut self) {
        let mut remains = Some((std::mem::replace(&mut self.form, Form::Strict), std::mem::take(&mut self.args)));
        let outermost = TO_DROP.try_with(|queue| {
            let mut queue = queue.borrow_mut();
            let outermost = queue.is_none();
            let queue = queue.get_or_insert_default();
            queue.extend(remains.take_if(|_| !outermost));
            outermost
        });
        while outermost == Ok(true) && remains.take().is_some() {
            remains =
                TO_DROP.with_borrow_mut(|queue| queue.as_mut().and_then(Vec::pop).or_else(|| queue.take().and(None)));
        }
    }
}

impl From<&Expr> for Expr {
    fn from(expr: &Expr) -> Expr {
        expr.clone()
    }
}

impl From<Var> for Expr {
    fn from(var: Var) -> Expr {
        Expr::leaf(Form::Var(var), Type::I32)
    }
}

impl From<&Var> for Expr {
    fn from(var: &Var) -> Expr {
        Expr::from(*var)
    }
}

impl From<Scalar> for Expr {
    fn from(value: Scalar) -> Expr {
        Expr::op(Op::Const(value.word()), value.element().into(), [])
    }
}

// Rust gives unsuffixed numbers these two types, so they are the literals.
impl From<i32> for Expr {
    fn from(value: i32) -> Expr {
        Expr::integer(value.into())
    }
}

impl From<f64> for Expr {
    fn from(value: f64) -> Expr {
        Expr::real(value)
    }
}

macro_rules! typed_constants {
    ($($rust:ty),*) => {$(
        impl From<$rust> for Expr {
            fn from(value: $rust) -> Expr {
                Scalar::from(value).into()
            }
        }
    )*};
}

typed_constants!(bool, i8, i16, i64, u8, u16, u32, u64, f16, bf16, f32);
