//! Turns phrases into lines. What is shared, long or deep gets a `let`, so the text is linear in the graph and
//! stays within the parser's limit on nesting.

use super::constants::constant;
use super::phrase::{Operand, Phrase, Piece};
use super::spelling::{Speller, Spelling, needs_strict};
use rustc_hash::FxHashSet;
use sylvite_ir::{ExprId, ExprMap, Op};

/// The most nodes of an expression that is written out again for each use.
const LARGEST_REPEATED: usize = 10;
const LARGEST_UNNAMED: usize = 120;
/// A node opens two levels of nesting at most.
const DEEPEST_UNNAMED: usize = 32;
const LINE_WIDTH: usize = 120;
const INDENT: &str = "    ";

/// A statement.
#[derive(Default)]
pub(super) struct Line {
    pub phrase: Phrase,
    pub indented: bool,
}

impl From<Phrase> for Line {
    fn from(phrase: Phrase) -> Line {
        Line { phrase, indented: false }
    }
}

struct Node {
    spelling: Spelling,
    uses: usize,
    is_operand: bool,
    named: bool,
    /// The nodes and the depth of what is written in its place.
    size: usize,
    depth: usize,
    /// Whether it has a reduction variable, whose meaning changes with the domain.
    of_domain: bool,
}

struct Writer<'a> {
    speller: &'a Speller,
    nodes: ExprMap<Node>,
    /// The `let`s that are in force.
    names: ExprMap<String>,
    names_given: usize,
    out: String,
}

pub(super) fn write(speller: &Speller, lines: &[Line]) -> String {
    let nodes = survey(speller, lines);
    let mut writer = Writer { speller, nodes, names: ExprMap::default(), names_given: 0, out: String::new() };
    lines.iter().for_each(|line| writer.statement(line));
    writer.out
}

/// Spells every node that is not a constant, and decides which get names.
fn survey(speller: &Speller, lines: &[Line]) -> ExprMap<Node> {
    let (ir, mut nodes, mut order) = (&speller.ir, ExprMap::<Node>::default(), Vec::new());
    enum Task {
        Visit { e: ExprId, is_operand: bool },
        Finish(ExprId),
    }
    let roots = lines.iter().flat_map(|line| line.phrase.operands());
    let mut stack: Vec<_> = roots.map(|e| Task::Visit { e, is_operand: false }).collect();
    while let Some(task) = stack.pop() {
        match task {
            Task::Finish(e) => order.push(e),
            Task::Visit { e, .. } if ir.as_word(e).is_some() => {}
            Task::Visit { e, is_operand } => {
                let node = nodes.entry(e).or_insert_with(|| {
                    let spelling = speller.spell(e);
                    stack.push(Task::Finish(e));
                    stack.extend(spelling.phrase.operands().map(|e| Task::Visit { e, is_operand: true }));
                    Node { spelling, uses: 0, is_operand, named: false, size: 1, depth: 1, of_domain: false }
                });
                node.uses += 1;
                node.is_operand |= is_operand;
            }
        }
    }
    for e in order {
        let (mut size, mut depth) = (1, 1);
        let mut of_domain = ir.as_var(e).is_some_and(|var| speller.names.reduction_vars.contains(&var));
        for operand in nodes[&e].spelling.phrase.operands().map(|operand| nodes.get(&operand)) {
            size += operand.map_or(1, |operand| operand.size);
            depth = depth.max(1 + operand.map_or(1, |operand| operand.depth));
            of_domain |= operand.is_some_and(|operand| operand.of_domain);
        }
        // To write a `print` or `require` twice would make two of them.
        if matches!(ir.op(e), Op::Print(_) | Op::Require(_)) {
            size += LARGEST_REPEATED;
        }
        nodes.entry(e).and_modify(|node| {
            let too_big = size > LARGEST_UNNAMED || depth > DEEPEST_UNNAMED;
            node.named = (node.uses > 1 && size > LARGEST_REPEATED) || (node.is_operand && too_big);
            (node.size, node.depth) = if node.named { (1, 1) } else { (size, depth) };
            node.of_domain = of_domain;
        });
    }
    nodes
}

/// One statement before it is broken into lines.
#[derive(Default)]
struct LongLine {
    text: String,
    /// How many are open at the end of `text`.
    brackets: usize,
    /// Offsets in `text`, each with the brackets that are open there and its rank.
    breaks: Vec<(usize, (usize, u8))>,
}

impl LongLine {
    fn open(&mut self) {
        self.text.push('(');
        self.brackets += 1;
    }

    fn close(&mut self) {
        self.text.push(')');
        self.brackets -= 1;
    }
}

impl Writer<'_> {
    fn statement(&mut self, line: &Line) {
        let indent = if line.indented { INDENT } else { "" };
        let unnamed = self.without_lets(&line.phrase);
        for &e in &unnamed {
            let name = self.new_name();
            let mut long = LongLine { text: format!("let {name} = "), ..LongLine::default() };
            self.node(e, 0, false, &mut long);
            self.wrap(&long, indent);
            self.names.insert(e, name);
        }
        let mut long = LongLine::default();
        self.phrase(&line.phrase, false, &mut long);
        self.wrap(&long, indent);
        for e in unnamed.iter().filter(|e| self.nodes[e].of_domain) {
            self.names.remove(e);
        }
    }

    /// The nodes under `phrase` that need a `let` and have none, operands before their users.
    fn without_lets(&self, phrase: &Phrase) -> Vec<ExprId> {
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        let mut stack: Vec<_> = phrase.operands().rev().map(|e| (e, false)).collect();
        while let Some((e, expanded)) = stack.pop() {
            let Some(node) = self.nodes.get(&e).filter(|_| !self.names.contains_key(&e)) else { continue };
            if expanded {
                order.extend(node.named.then_some(e));
            } else if seen.insert(e) {
                stack.push((e, true));
                stack.extend(node.spelling.phrase.operands().rev().map(|operand| (operand, false)));
            }
        }
        order
    }

    fn new_name(&mut self) -> String {
        loop {
            self.names_given += 1;
            let name = format!("t{}", self.names_given);
            if !self.speller.names.taken.contains(&*name) {
                return name;
            }
        }
    }

    /// This recurses no deeper than [`DEEPEST_UNNAMED`]. `strict` is whether a `strict_float` is open.
    fn phrase(&self, phrase: &Phrase, strict: bool, long: &mut LongLine) {
        let ir = &self.speller.ir;
        for piece in &phrase.0 {
            match *piece {
                Piece::Text(ref text) => long.text.push_str(text),
                Piece::Open => long.open(),
                Piece::Close => long.close(),
                Piece::Break(rank) => long.breaks.push((long.text.len(), (long.brackets, rank))),
                Piece::Operand(Operand { e, adapts, .. }) if let Some(word) = ir.as_word(e) => {
                    long.text.push_str(&constant(ir.ty(e), word, adapts));
                }
                Piece::Operand(Operand { e, .. }) if let Some(name) = self.names.get(&e) => long.text.push_str(name),
                Piece::Operand(Operand { e, precedence, .. }) => self.node(e, precedence, strict, long),
            }
        }
    }

    fn node(&self, e: ExprId, least_precedence: u8, strict: bool, long: &mut LongLine) {
        let Spelling { phrase, precedence } = &self.nodes[&e].spelling;
        if !strict && needs_strict(&self.speller.ir, e) {
            long.text.push_str("strict_float");
        } else if *precedence >= least_precedence {
            return self.phrase(phrase, strict, long);
        }
        long.open();
        self.phrase(phrase, strict || needs_strict(&self.speller.ir, e), long);
        long.close();
    }

    /// Breaks a long statement at its outermost places.
    fn wrap(&mut self, LongLine { text, breaks, .. }: &LongLine, indent: &str) {
        let (mut start, mut breaks, mut margin) = (0, &breaks[..], indent.to_owned());
        while margin.len() + text.len() - start > LINE_WIDTH && !breaks.is_empty() {
            let room = LINE_WIDTH - margin.len();
            let fitting = breaks.partition_point(|&(offset, _)| offset <= start + room).max(1);
            let early = breaks.partition_point(|&(offset, _)| offset < start + room / 3).min(fitting - 1);
            let best = (early..fitting).rev().min_by_key(|&position| breaks[position].1).unwrap_or(early);
            let end = breaks[best].0;
            self.out.extend([&margin, text[start..end].trim_end_matches(' '), "\n"]);
            (start, breaks, margin) = (end, &breaks[best + 1..], format!("{indent}{INDENT}"));
        }
        self.out.extend([&margin, &text[start..], "\n"]);
    }
}
