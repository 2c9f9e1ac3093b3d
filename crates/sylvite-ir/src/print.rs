//! Expressions and statements as text for people to read. Nothing parses it.

use crate::{ArrayId, ExprId, ExprMap, Ir, LoopKind, Memory, Op, Stmt, StoreMode, Type, eval};
use std::fmt::Write;

/// A longer subexpression gets a line of its own.
const LONGEST: usize = 100;

/// A constant's value, in the fewest digits that read back as the same bits.
pub fn constant_text(ty: Type, word: u64) -> String {
    match ty.scalar() {
        Type::BOOL => (word != 0).to_string(),
        Type::F64 => format!("{:?}", f64::from_bits(word)),
        _ if ty.is_float() => format!("{:?}", eval::float_value(ty, word) as f32),
        _ => ty.integer(word).to_string(),
    }
}

/// An expression, after a `let` line for each part that is long or shared.
pub fn print_expr(ir: &Ir, e: ExprId) -> String {
    let mut printer = Printer::new(ir);
    let text = printer.exprs(&[e]).remove(0);
    printer.out + &text
}

/// A block, one statement a line.
pub fn print_block(ir: &Ir, block: &[Stmt]) -> String {
    let mut printer = Printer::new(ir);
    printer.block(block);
    printer.out
}

/// Text, and how tightly its outermost operator binds.
type Text = (String, u8);
const ATOM: u8 = 9;

struct Printer<'a> {
    ir: &'a Ir,
    out: String,
    depth: usize,
    /// The expressions that a `let` line in an enclosing block has named, in order.
    named: Vec<ExprId>,
    names: ExprMap<String>,
}

impl<'a> Printer<'a> {
    fn new(ir: &'a Ir) -> Self {
        Printer { ir, out: String::new(), depth: 0, named: Vec::new(), names: ExprMap::default() }
    }

    fn line(&mut self, text: impl std::fmt::Display) {
        let _ = writeln!(self.out, "{:1$}{text}", "", 2 * self.depth);
    }

    fn array(&self, array: ArrayId) -> String {
        self.ir.array_info(array).name.to_string()
    }

    fn exprs(&mut self, roots: &[ExprId]) -> Vec<String> {
        let ir = self.ir;
        let order = ir.post_order(roots, |e| !self.names.contains_key(&e));
        let mut uses = ExprMap::<usize>::default();
        for arg in order.iter().flat_map(|&e| ir.args(e)).chain(roots.iter().copied()) {
            *uses.entry(arg).or_default() += 1;
        }
        let mut texts = ExprMap::<Text>::default();
        let text_of = |texts: &ExprMap<Text>, names: &ExprMap<String>, e: ExprId| {
            names.get(&e).map_or_else(|| texts[&e].clone(), |name| (name.clone(), ATOM))
        };
        for e in order {
            let args: Vec<Text> = ir.args(e).iter().map(|&arg| text_of(&texts, &self.names, arg)).collect();
            let text = self.node(e, &args);
            let label = ir.label(e).filter(|_| text.0.len() > 24);
            let outlined = text.0.len() > LONGEST || (uses[&e] > 1 && text.0.len() > 32) || label.is_some();
            if outlined && !ir.has(e, crate::Flags::EFFECT) && (uses[&e] > 1 || label.is_some() || !roots.contains(&e))
            {
                let name = label.unwrap_or_else(|| format!("t{}", e.index()));
                self.line(format_args!("let {name} = {}", text.0));
                // What memory holds can change before the next statement.
                if ir.array_bits(e) == 0 {
                    self.names.insert(e, name.clone());
                    self.named.push(e);
                }
                texts.insert(e, (name, ATOM));
            } else {
                texts.insert(e, text);
            }
        }
        roots.iter().map(|&root| text_of(&texts, &self.names, root).0).collect()
    }

    fn node(&self, e: ExprId, args: &[Text]) -> Text {
        let (ir, ty) = (self.ir, self.ir.ty(e));
        let operand = |position: usize, binding: u8| match &args[position] {
            (text, own) if *own < binding => format!("({text})"),
            (text, _) => text.clone(),
        };
        let infix =
            |symbol: &str, binding| (format!("{} {symbol} {}", operand(0, binding), operand(1, binding + 1)), binding);
        let list = || args.iter().map(|arg| arg.0.as_str()).collect::<Vec<_>>().join(", ");
        let call = |name: &dyn std::fmt::Display| (format!("{name}({})", list()), ATOM);
        match ir.op(e) {
            Op::Const(word) => (constant_text(ty, word), ATOM),
            Op::Var(var) => (ir.var_info(var).name.to_string(), ATOM),
            Op::Load(array) => (format!("{}[{}]", self.array(array), list()), ATOM),
            Op::Address(array) => (format!("&{}[{}]", self.array(array), list()), ATOM),
            Op::LoadVector(array) => call(&format_args!("{}.load<{ty}>", self.array(array))),
            Op::Gather(array) => call(&format_args!("{}.gather", self.array(array))),
            Op::Cast if ty == Type::INDEX && ir.as_var(ir.arg(e, 0)).is_some() => args[0].clone(),
            Op::Cast | Op::Narrow | Op::Broadcast => call(&ty),
            Op::Reinterpret => call(&format_args!("reinterpret<{ty}>")),
            Op::Add if let Some(subtracted) = args[1].0.strip_prefix('-').filter(|_| args[1].1 > 6) => {
                (format!("{} - {subtracted}", operand(0, 6)), 6)
            }
            Op::Mul if ty.is_index() && ir.as_int(ir.arg(e, 1)) == Some(-1) => (format!("-{}", operand(0, 8)), 7),
            Op::Mul
                if ty.is_index()
                    && let Some(factor) = ir.as_int(ir.arg(e, 1)) =>
            {
                (format!("{factor} * {}", operand(0, 8)), 7)
            }
            Op::Or => infix("|", 1),
            Op::Xor => infix("^", 1),
            Op::And => infix("&", 2),
            Op::Eq => infix("==", 3),
            Op::Lt => infix("<", 3),
            Op::Le => infix("<=", 3),
            Op::Shl => infix("<<", 5),
            Op::Shr => infix(">>", 5),
            Op::Add => infix("+", 6),
            Op::Sub => infix("-", 6),
            Op::Mul => infix("*", 7),
            Op::Div => infix("/", 7),
            Op::Mod => infix("%", 7),
            Op::Neg => (format!("-{}", operand(0, 8)), 8),
            Op::Not => (format!("!{}", operand(0, 8)), 8),
            Op::MulAdd => call(&"mul_add"),
            Op::Math(function) => call(&function.name()),
            Op::Shuffle(lanes) => call(&format_args!("shuffle{:?}", ir.shuffle_lanes(lanes))),
            Op::Require(_) => call(&"require"),
            Op::Print(_) => call(&"print"),
            op => call(&format!("{op:?}").to_lowercase()),
        }
    }

    fn nested(&mut self, header: impl std::fmt::Display, block: &[Stmt]) {
        self.line(format_args!("{header}:"));
        let named = self.named.len();
        self.depth += 1;
        self.block(block);
        self.depth -= 1;
        for e in self.named.drain(named..) {
            self.names.remove(&e);
        }
    }

    fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let ir = self.ir;
        let mut exprs = self.exprs(&stmt.exprs().into_iter().copied().collect::<Vec<_>>());
        match stmt {
            Stmt::For(looped) => {
                let kind = match looped.kind {
                    LoopKind::Serial => "for".to_string(),
                    LoopKind::Parallel => "parallel".to_string(),
                    LoopKind::Unrolled(copies) => format!("unrolled<{copies}>"),
                    LoopKind::Vectorized(lanes) => format!("vectorized<{lanes}>"),
                };
                let (name, min, extent) = (ir.var_info(looped.var).name, &exprs[0], &exprs[1]);
                let range = if min == "0" { format!("0..{extent}") } else { format!("{min}, count {extent}") };
                self.nested(format_args!("{kind} {name} in {range}"), &looped.body);
            }
            Stmt::If { then, otherwise, .. } => {
                self.nested(format_args!("if {}", exprs[0]), then);
                if !otherwise.is_empty() {
                    self.nested("else", otherwise);
                }
            }
            Stmt::Let { var, .. } => self.line(format_args!("keep {} = {}", ir.var_info(*var).name, exprs[0])),
            Stmt::Store(store) => {
                let value = exprs.pop().unwrap_or_default();
                let mode = match store.mode {
                    StoreMode::Plain => String::new(),
                    StoreMode::Streaming(_) => "streaming ".to_owned(),
                    mode => format!("{mode:?} ").to_lowercase(),
                };
                self.line(format_args!("{mode}{}[{}] = {value}", self.array(store.array), exprs.join(", ")));
            }
            Stmt::StoreVector(store) => {
                let verb = if store.offsets.is_some() {
                    "scatter"
                } else if store.streaming.is_some() {
                    "stream"
                } else {
                    "store"
                };
                self.line(format_args!("{}.{verb}({})", self.array(store.array), exprs.join(", ")));
            }
            Stmt::Allocate(allocation) => {
                let dim =
                    |(dim, extent): (&crate::StorageDim, String)| extent + if dim.folded { " folded" } else { "" };
                let dims: Vec<_> = allocation.dims.iter().zip(exprs).map(dim).collect();
                let info = ir.array_info(allocation.array);
                let place = if allocation.memory == Memory::Auto {
                    String::new()
                } else {
                    format!(" in {:?}", allocation.memory)
                };
                self.line(format_args!(
                    "allocate {}: {}[{}]{}",
                    info.name,
                    info.ty,
                    dims.join(", "),
                    place.to_lowercase()
                ));
            }
            Stmt::Place { array, .. } => {
                self.line(format_args!("place {} at [{}]", self.array(*array), exprs.join(", ")))
            }
            Stmt::Free(array) => self.line(format_args!("free {}", self.array(*array))),
            Stmt::Produce { name, body } => self.nested(format_args!("produce {name}"), body),
            Stmt::Locked { lock, body } => self.nested(format_args!("holding {}", self.array(*lock)), body),
            Stmt::Prefetch(_) => self.line(format_args!("prefetch {}", exprs[0])),
            Stmt::Host { site, .. } => self.line(format_args!("host {site}({})", exprs.join(", "))),
        }
    }
}
