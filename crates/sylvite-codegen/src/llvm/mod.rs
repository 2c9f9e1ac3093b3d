//! LLVM IR as text.
//!
//! The text is already clean: common subexpressions are shared and invariants are outside their loops, so LLVM has
//! little to do but select instructions. Whatever follows from the pipeline's arguments alone is not computed here
//! at all, but read from a frame that the caller fills.

mod arithmetic;
mod builder;
mod expr;
mod memory;
mod stmt;
mod syntax;

use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use sylvite_ir::{ArrayId, ExprId, Ir, Stmt, Target};

/// The symbol of the [`sylvite_runtime::abi::Entry`].
pub const ENTRY: &str = "pipeline";

/// The passes that the text needs before code generation.
pub const PASSES: &str = "function(sroa)";

/// A pipeline as LLVM functions.
pub struct Module {
    functions: Vec<Function>,
    /// The frame holds the address of each buffer, and then the value of each of these.
    pub frame: Vec<ExprId>,
}

struct Function {
    name: String,
    text: String,
    /// The declaration of each function that it uses, by name.
    uses: BTreeSet<(String, String)>,
}

/// What the functions of one module share.
struct Shared<'a> {
    ir: &'a Ir,
    target: Target,
    buffers: &'a [ArrayId],
    functions: Vec<Function>,
    frame: Vec<ExprId>,
    slots: FxHashMap<ExprId, usize>,
}

/// Translates a flattened, vectorized and legalized body. `buffers` are the arrays that the caller provides.
pub fn generate(ir: &Ir, body: &[Stmt], buffers: &[ArrayId], target: Target) -> Module {
    let mut shared =
        Shared { ir, target, buffers, functions: Vec::new(), frame: Vec::new(), slots: FxHashMap::default() };
    stmt::entry(&mut shared, body);
    Module { functions: shared.functions, frame: shared.frame }
}

impl Module {
    /// The size of its text in bytes.
    pub fn bytes(&self) -> usize {
        self.functions.iter().map(|function| function.text.len()).sum()
    }

    /// The most instructions that it has in a row without a label.
    pub fn longest_block(&self) -> usize {
        let blocks = self.functions.iter().flat_map(|function| function.text.split(":\n"));
        blocks.map(|block| block.lines().count()).max().unwrap_or(0)
    }

    /// The text, as at most `count` modules of about equal size that can be compiled apart and then linked.
    pub fn split(&self, count: usize) -> Vec<String> {
        let mut parts: Vec<(usize, Vec<&Function>)> = vec![(0, Vec::new()); count.clamp(1, self.functions.len())];
        let mut functions: Vec<_> = self.functions.iter().collect();
        functions.sort_by_key(|function| std::cmp::Reverse(function.text.len()));
        for function in functions {
            let smallest = parts.iter_mut().min_by_key(|part| part.0).expect("there is a part");
            smallest.0 += function.text.len();
            smallest.1.push(function);
        }
        parts.into_iter().map(|part| module_text(&part.1)).collect()
    }
}

fn module_text(functions: &[&Function]) -> String {
    let defined: BTreeSet<&str> = functions.iter().map(|function| &*function.name).collect();
    let used = functions.iter().flat_map(|function| &function.uses).filter(|used| !defined.contains(&*used.0));
    let declarations: BTreeSet<&str> = used.map(|used| &*used.1).collect();
    declarations.into_iter().chain(functions.iter().map(|function| &*function.text)).chain([syntax::FOOTER]).collect()
}
