//! The arena that holds expressions, and the variables, arrays and messages that they name.

use crate::{Op, Range, Type, range};
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;
use sylvite_runtime::Location;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub struct $name(u32);

        impl $name {
            /// Its position in the arena. Ids count up from 0 in the order they were made.
            pub fn index(self) -> usize {
                self.0 as usize
            }

            fn push<T>(table: &mut Vec<T>, item: T) -> Self {
                table.push(item);
                Self(table.len() as u32 - 1)
            }
        }
    )*};
}

ids! {
    /// An expression. Its operands have smaller ids.
    ExprId,
    /// A variable.
    VarId,
    /// Something indexed by coordinates: an input, one value of a function, or its storage.
    ArrayId,
    /// The text of a `require` or `print`.
    MessageId,
    /// The lanes that a shuffle picks.
    ShuffleId,
}

impl VarId {
    /// This variable's bit in [`Ir::var_bits`], which it shares with some others.
    pub fn bit(self) -> u64 {
        1 << (self.0 % 64)
    }
}

impl ArrayId {
    /// This array's bit in [`Ir::array_bits`], which it shares with some others.
    pub fn bit(self) -> u64 {
        1 << (self.0 % 64)
    }
}

/// The operands of an expression, or the coordinates of an element.
pub type Args = SmallVec<[ExprId; 4]>;

/// What is known of a variable.
#[derive(Clone, Debug, Hash)]
pub struct VarInfo {
    /// For printing only.
    pub name: Arc<str>,
    /// Its type.
    pub ty: Type,
    /// The values that it takes wherever it is in scope.
    pub range: Range,
    /// Whether it comes with the call, and so has one value throughout.
    pub argument: bool,
}

/// What is known of an array.
#[derive(Clone, Debug, Hash)]
pub struct ArrayInfo {
    /// For printing only.
    pub name: Arc<str>,
    /// The type of its elements.
    pub ty: Type,
    /// The values that its elements take, once written.
    pub range: Range,
    /// Whether it is an input, which no statement writes.
    pub read_only: bool,
}

/// A message with gaps for values.
#[derive(Clone, Debug, PartialEq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Message {
    /// The text before, between and after the values.
    pub pieces: Vec<String>,
    /// Where the user wrote it.
    pub location: Location,
}

/// Kinds of node that occur somewhere in an expression, so that a pass can skip what does not concern it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flags(u8);

impl Flags {
    /// Any use of an array.
    pub const LOAD: Flags = Flags(1);
    /// [`Op::Likely`]
    pub const LIKELY: Flags = Flags(2);
    /// [`Op::Require`], [`Op::Print`] or [`Op::Undef`]
    pub const EFFECT: Flags = Flags(4);
    /// [`Op::Promise`]
    pub const PROMISE: Flags = Flags(8);

    fn of(op: Op) -> Flags {
        match op {
            Op::Likely => Flags::LIKELY,
            Op::Require(_) | Op::Print(_) | Op::Undef => Flags::EFFECT,
            Op::Promise => Flags::PROMISE,
            _ if op.array().is_some() => Flags::LOAD,
            _ => Flags(0),
        }
    }
}

#[derive(Clone)]
struct Node {
    op: Op,
    ty: Type,
    args: Args,
    range: Range,
    vars: u64,
    arrays: u64,
    flags: Flags,
}

#[derive(Clone, Default)]
struct Tables {
    nodes: Vec<Node>,
    interned: HashTable<ExprId>,
    vars: Vec<VarInfo>,
    arrays: Vec<ArrayInfo>,
    messages: Vec<Message>,
    shuffles: Vec<Arc<[u16]>>,
    shuffle_ids: FxHashMap<Arc<[u16]>, ShuffleId>,
    labels: FxHashMap<ExprId, String>,
}

/// An arena of expressions. It only grows, so building takes `&self` and calls can nest.
#[derive(Clone, Default)]
pub struct Ir {
    tables: RefCell<Tables>,
    /// Whether [`Op::MulAdd`] rounds once. Constants fold as the target would compute them.
    pub has_fma: bool,
}

/// Arenas that were built by the same steps hash alike.
impl Hash for Ir {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Tables { nodes, vars, arrays, messages, shuffles, .. } = &*self.tables.borrow();
        nodes.iter().for_each(|node| (node.op, node.ty, &node.args[..]).hash(state));
        (nodes.len(), vars, arrays, messages, shuffles, self.has_fma).hash(state);
    }
}

impl Ir {
    /// An empty arena.
    pub fn new(has_fma: bool) -> Ir {
        Ir { has_fma, ..Ir::default() }
    }

    /// The expression exactly as given, with no simplification.
    pub fn raw(&self, op: Op, ty: Type, args: &[ExprId]) -> ExprId {
        let hash = FxBuildHasher.hash_one((op, ty, args));
        {
            let tables = self.tables.borrow();
            let same = |id: &ExprId| {
                let node = &tables.nodes[id.index()];
                node.op == op && node.ty == ty && node.args[..] == *args
            };
            if let Some(&id) = tables.interned.find(hash, same) {
                return id;
            }
        }
        let range = range::of_node(self, op, ty, args);
        let Tables { nodes, interned, vars, arrays, .. } = &mut *self.tables.borrow_mut();
        let mut node = Node { op, ty, args: Args::from_slice(args), range, vars: 0, arrays: 0, flags: Flags::of(op) };
        match (op, op.array()) {
            (Op::Var(var), _) if !vars[var.index()].argument => node.vars = var.bit(),
            (_, Some(array)) if !arrays[array.index()].read_only => node.arrays = array.bit(),
            _ => {}
        }
        for arg in args.iter().map(|arg| &nodes[arg.index()]) {
            node.vars |= arg.vars;
            node.arrays |= arg.arrays;
            node.flags.0 |= arg.flags.0;
        }
        let id = ExprId::push(nodes, node);
        interned.insert_unique(hash, id, |id| {
            let node = &nodes[id.index()];
            FxBuildHasher.hash_one((node.op, node.ty, &node.args[..]))
        });
        id
    }

    #[inline]
    fn read<T>(&self, e: ExprId, field: impl FnOnce(&Node) -> T) -> T {
        field(&self.tables.borrow().nodes[e.index()])
    }

    /// How many distinct expressions there are.
    pub fn size(&self) -> usize {
        self.tables.borrow().nodes.len()
    }

    /// What `e` does.
    #[inline]
    pub fn op(&self, e: ExprId) -> Op {
        self.read(e, |node| node.op)
    }

    /// The type of `e`.
    #[inline]
    pub fn ty(&self, e: ExprId) -> Type {
        self.read(e, |node| node.ty)
    }

    /// The operands of `e`.
    #[inline]
    pub fn args(&self, e: ExprId) -> Args {
        self.read(e, |node| Args::from_slice(&node.args))
    }

    /// One operand of `e`.
    #[inline]
    pub fn arg(&self, e: ExprId, position: usize) -> ExprId {
        self.read(e, |node| node.args[position])
    }

    /// The operands of `e`, if it does `op`.
    #[inline]
    pub fn operands<const N: usize>(&self, e: ExprId, op: Op) -> Option<[ExprId; N]> {
        self.read(e, |node| if node.op == op { node.args[..].try_into().ok() } else { None })
    }

    /// Constant limits on an integer or bool expression.
    #[inline]
    pub fn range(&self, e: ExprId) -> Range {
        self.read(e, |node| node.range)
    }

    /// The [`VarId::bit`] of every variable in `e` that is not an argument.
    #[inline]
    pub fn var_bits(&self, e: ExprId) -> u64 {
        self.read(e, |node| node.vars)
    }

    /// The [`ArrayId::bit`] of every array in `e` that is not read-only.
    #[inline]
    pub fn array_bits(&self, e: ExprId) -> u64 {
        self.read(e, |node| node.arrays)
    }

    /// Whether a node of that kind occurs in `e`.
    #[inline]
    pub fn has(&self, e: ExprId, flags: Flags) -> bool {
        self.read(e, |node| node.flags.0 & flags.0 != 0)
    }

    /// Whether `e` follows from the pipeline's scalar arguments and buffer shapes alone.
    #[inline]
    pub fn is_uniform(&self, e: ExprId) -> bool {
        self.read(e, |node| node.vars == 0 && node.flags.0 & (Flags::LOAD.0 | Flags::EFFECT.0) == 0)
    }

    /// Adds a variable that a statement or definition binds.
    pub fn new_var(&self, name: impl Into<Arc<str>>, ty: Type, range: Range) -> VarId {
        VarId::push(&mut self.tables.borrow_mut().vars, VarInfo { name: name.into(), ty, range, argument: false })
    }

    /// Adds a variable that comes with the call.
    pub fn new_argument(&self, name: impl Into<Arc<str>>, ty: Type, range: Range) -> VarId {
        VarId::push(&mut self.tables.borrow_mut().vars, VarInfo { name: name.into(), ty, range, argument: true })
    }

    /// What is known of `var`.
    pub fn var_info(&self, var: VarId) -> VarInfo {
        self.tables.borrow().vars[var.index()].clone()
    }

    /// Adds an array whose elements may have any value.
    pub fn new_array(&self, name: impl Into<Arc<str>>, ty: Type, read_only: bool) -> ArrayId {
        self.add_array(ArrayInfo { name: name.into(), ty, range: Range::of(ty), read_only })
    }

    /// Adds an array.
    pub fn add_array(&self, info: ArrayInfo) -> ArrayId {
        ArrayId::push(&mut self.tables.borrow_mut().arrays, info)
    }

    /// What is known of `array`.
    pub fn array_info(&self, array: ArrayId) -> ArrayInfo {
        self.tables.borrow().arrays[array.index()].clone()
    }

    /// Adds a message.
    pub fn new_message(&self, message: Message) -> MessageId {
        MessageId::push(&mut self.tables.borrow_mut().messages, message)
    }

    /// The text of `message`.
    pub fn message(&self, message: MessageId) -> Message {
        self.tables.borrow().messages[message.index()].clone()
    }

    /// The id of a choice of lanes. Equal choices have equal ids.
    pub fn shuffle_id(&self, lanes: &[u16]) -> ShuffleId {
        let Tables { shuffles, shuffle_ids, .. } = &mut *self.tables.borrow_mut();
        *shuffle_ids.entry(lanes.into()).or_insert_with_key(|lanes| ShuffleId::push(shuffles, lanes.clone()))
    }

    /// The lanes that `shuffle` picks.
    pub fn shuffle_lanes(&self, shuffle: ShuffleId) -> Arc<[u16]> {
        self.tables.borrow().shuffles[shuffle.index()].clone()
    }

    /// Gives `e` a name in printed code, unless it has one. It means nothing.
    pub fn set_label(&self, e: ExprId, label: impl FnOnce() -> String) {
        if !self.tables.borrow().labels.contains_key(&e) {
            let label = label();
            self.tables.borrow_mut().labels.insert(e, label);
        }
    }

    pub(crate) fn label(&self, e: ExprId) -> Option<String> {
        self.tables.borrow().labels.get(&e).cloned()
    }
}
