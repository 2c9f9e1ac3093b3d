//! Writes one function. Each open scope has its own text, so an instruction can be added to an outer one.

use super::syntax::{POINTER, Ty, USUALLY, Value};
use super::{Function, Shared};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::fmt::{Display, Write};
use sylvite_ir::{ArrayId, ExprMap, Ir, Type, VarId};

/// An invariant moves out of at most this many loops. Further out it would only hold a register for longer.
const FURTHEST_HOIST: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ScopeKind {
    /// It runs whenever the one around it does.
    Certain,
    Conditional,
    /// The body of a loop. The scope around it runs just before the first iteration.
    Repeated,
}

struct Scope {
    id: u32,
    kind: ScopeKind,
    text: String,
}

pub(super) struct Builder<'s, 'a> {
    pub shared: &'s mut Shared<'a>,
    pub ir: &'a Ir,
    scopes: Vec<Scope>,
    counter: u32,
    allocas: String,
    most_words: Option<usize>,
    uses: BTreeSet<(String, String)>,
    /// The result of each pure instruction, by its text.
    numbered: FxHashMap<String, Value>,
    pub frame: Value,
    pub vars: FxHashMap<VarId, Value>,
    /// The address of each array that is allocated or captured, and whether it is to be freed.
    pub arrays: FxHashMap<ArrayId, (Value, bool)>,
    /// The last point at which each array may have been written.
    pub versions: FxHashMap<ArrayId, Value>,
    /// Expressions whose value never changes, and those that are good for the present statement only.
    pub lasting: ExprMap<Value>,
    pub transient: ExprMap<Value>,
    pub stack: FxHashMap<(ArrayId, u64), Value>,
    pub stack_bytes: u64,
    pub held_locks: Vec<Value>,
    /// Whether it has stores that bypass the cache, which need a fence.
    pub streams: bool,
}

impl<'s, 'a> Builder<'s, 'a> {
    pub fn new(shared: &'s mut Shared<'a>) -> Self {
        Builder {
            ir: shared.ir,
            shared,
            scopes: vec![Scope { id: 0, kind: ScopeKind::Conditional, text: String::new() }],
            counter: 0,
            allocas: String::new(),
            most_words: None,
            uses: BTreeSet::new(),
            numbered: FxHashMap::default(),
            frame: Value::global(POINTER, "%words"),
            vars: FxHashMap::default(),
            arrays: FxHashMap::default(),
            versions: FxHashMap::default(),
            lasting: ExprMap::default(),
            transient: ExprMap::default(),
            stack: FxHashMap::default(),
            stack_bytes: 0,
            held_locks: Vec::new(),
            streams: false,
        }
    }

    /// Ends the function, which takes `%context`, `%words` and then `more`, and adds it to the module.
    pub fn finish(mut self, name: &str, visibility: &str, more: &str) {
        if self.streams && self.shared.target.is_x86() {
            let fence = self.call_text("llvm.x86.sse.sfence", Ty::Void, &[]);
            self.line(fence);
        }
        self.allocas.extend(self.most_words.map(|count| format!("  %packed = alloca [{count} x i64]\n")));
        let (allocas, body) = (&self.allocas, &self.scopes[0].text);
        let text = format!(
            "define {visibility}i32 @{name}(ptr %context, ptr %words{more}) #0 {{\n{allocas}{body}  ret i32 0\n}}\n\n"
        );
        self.shared.functions.push(Function { name: name.to_owned(), text, uses: self.uses });
    }

    pub fn declare(&mut self, name: &str, declaration: impl Display) {
        self.uses.insert((name.to_owned(), format!("declare {declaration}\n")));
    }

    /// A number that names nothing else in this function.
    pub fn fresh(&mut self) -> u32 {
        self.counter += 1;
        self.counter
    }

    pub fn depth(&self) -> usize {
        self.scopes.len() - 1
    }

    pub fn open(&mut self, kind: ScopeKind) {
        let id = self.fresh();
        self.scopes.push(Scope { id, kind, text: String::new() });
    }

    /// Returns the scope's text. It goes after whatever has been hoisted into the scope around it meanwhile.
    pub fn close(&mut self) -> String {
        self.scopes.pop().expect("a scope is open").text
    }

    /// Whether the definition of `value` comes before the present point on every path.
    pub fn is_available(&self, value: &Value) -> bool {
        self.scopes.get(value.depth).is_some_and(|scope| scope.id == value.scope)
    }

    /// `value`, as if it were defined here.
    pub fn here(&self, value: Value) -> Value {
        Value { depth: self.depth(), scope: self.scopes[self.depth()].id, ..value }
    }

    /// A marker for the outermost scope that always leads here. A load must not move out of it.
    pub fn guard(&self) -> Value {
        let depth = self.scopes.iter().rposition(|scope| scope.kind == ScopeKind::Conditional).unwrap_or(0);
        Value { depth, scope: self.scopes[depth].id, ..self.frame.clone() }
    }

    pub fn text(&mut self, text: impl Display) {
        let _ = write!(self.scopes.last_mut().expect("a scope is open").text, "{text}");
    }

    pub fn line(&mut self, instruction: impl Display) {
        self.text(format_args!("  {instruction}\n"));
    }

    fn define(&mut self, depth: usize, ty: Ty, instruction: impl Display) -> Value {
        let name = format!("%v{}", self.fresh());
        let scope = &mut self.scopes[depth];
        let _ = writeln!(scope.text, "  {name} = {instruction}");
        Value { name: name.into(), ty, depth, scope: scope.id }
    }

    /// An instruction that must run here.
    pub fn effect(&mut self, ty: impl Into<Ty>, instruction: impl Display) -> Value {
        self.define(self.depth(), ty.into(), instruction)
    }

    /// An instruction that can run anywhere after `inputs`, and need run only once.
    pub fn pure(&mut self, ty: impl Into<Ty>, inputs: &[&Value], instruction: String) -> Value {
        if let Some(known) = self.numbered.get(&instruction).filter(|known| self.is_available(known)) {
            return known.clone();
        }
        let floor = inputs.iter().map(|input| input.depth).max().unwrap_or(0);
        let loops =
            (floor + 1..self.scopes.len()).rev().filter(|&depth| self.scopes[depth].kind == ScopeKind::Repeated);
        let depth = loops.take(FURTHEST_HOIST).last().map_or(self.depth(), |body| body - 1);
        let value = self.define(depth, ty.into(), &instruction);
        self.numbered.insert(instruction, value.clone());
        value
    }

    pub fn binary(&mut self, opcode: &str, a: &Value, b: &Value) -> Value {
        self.pure(a.ty, &[a, b], format!("{opcode} {a}, {}", b.name))
    }

    /// `opcode` is `icmp` or `fcmp` with its predicate.
    pub fn compare(&mut self, opcode: &str, a: &Value, b: &Value) -> Value {
        let lanes = if let Ty::Of(ty) = a.ty { ty.lanes } else { 1 };
        self.pure(Type::BOOL.with_lanes(lanes), &[a, b], format!("{opcode} {a}, {}", b.name))
    }

    pub fn convert(&mut self, opcode: &str, a: &Value, to: impl Into<Ty>) -> Value {
        let to = to.into();
        if a.ty.suffix() == to.suffix() {
            Value { ty: to, ..a.clone() }
        } else {
            self.pure(to, &[a], format!("{opcode} {a} to {to}"))
        }
    }

    pub fn select(&mut self, condition: &Value, a: &Value, b: &Value) -> Value {
        self.pure(a.ty, &[condition, a, b], format!("select {condition}, {a}, {b}"))
    }

    pub fn call_text(&mut self, name: &str, result: Ty, args: &[&Value]) -> String {
        let list = |item: fn(&&Value) -> String| args.iter().map(item).collect::<Vec<_>>().join(", ");
        self.declare(name, format_args!("{result} @{name}({})", list(|arg| arg.ty.to_string())));
        format!("call {result} @{name}({})", list(|arg| arg.to_string()))
    }

    /// A pure intrinsic.
    pub fn call(&mut self, name: &str, result: impl Into<Ty>, args: &[&Value]) -> Value {
        let result = result.into();
        let text = self.call_text(name, result, args);
        self.pure(result, args, text)
    }

    /// A pure intrinsic that is overloaded on the type of its first operand, and gives that type.
    pub fn intrinsic(&mut self, name: &str, args: &[&Value]) -> Value {
        self.call(&format!("llvm.{name}.{}", args[0].ty.suffix()), args[0].ty, args)
    }

    pub fn alloca(&mut self, bytes: u64) -> Value {
        let name = format!("%s{}", self.fresh());
        let _ = writeln!(self.allocas, "  {name} = alloca [{bytes} x i8], align 64");
        Value::global(POINTER, name)
    }

    /// Room for `count` words, which every call in this function shares.
    pub fn scratch_words(&mut self, count: usize) -> Value {
        self.most_words = self.most_words.max(Some(count));
        Value::global(POINTER, "%packed")
    }

    /// Has what was computed so far computed again where it is needed, so that it holds no register meanwhile.
    pub fn forget(&mut self) {
        (self.numbered, self.lasting) = Default::default();
    }

    /// Returns `status` unless `fine` holds.
    pub fn leave_unless(&mut self, fine: &Value, status: &Value) {
        let label = self.fresh();
        self.text(format_args!("  br {fine}, label %fine{label}, label %leave{label}{USUALLY}\nleave{label}:\n"));
        self.held_locks.clone().iter().for_each(|lock| self.unlock(lock));
        self.text(format_args!("  ret {status}\nfine{label}:\n"));
    }

    pub fn unlock(&mut self, lock: &Value) {
        self.line(format_args!("store atomic i32 0, {lock} release, align 4"));
    }
}
