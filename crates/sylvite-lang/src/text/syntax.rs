//! The syntax tree. Runs of operators and suffixes are lists, so it is only as deep as the text is nested.

use crate::schedule::Name;
use sylvite_ir::Op;
use sylvite_runtime::ElementType;

pub(super) struct File {
    pub statements: Vec<Statement>,
    /// The statements of its `schedule` block.
    pub schedule: Option<Vec<Statement>>,
}

/// A name as it is written.
#[derive(Clone)]
pub(super) struct Word {
    pub text: Name,
    pub quoted: bool,
    pub line: u32,
}

pub(super) struct Statement {
    pub line: u32,
    pub kind: StatementKind,
}

pub(super) enum StatementKind {
    Input {
        name: Word,
        element: ElementType,
        axes: Vec<Word>,
    },
    Param {
        name: Word,
        element: ElementType,
        default: Option<Term>,
        limits: [Option<Term>; 2],
    },
    Let {
        names: Vec<Word>,
        value: Term,
    },
    Domain {
        name: Word,
        axes: Vec<(Option<Word>, Term)>,
        conditions: Vec<Term>,
    },
    Define(Definition),
    Boundary {
        name: Word,
        kind: Word,
        args: Vec<Term>,
    },
    External {
        name: Word,
        vars: Vec<Word>,
        types: Vec<ElementType>,
        code: Word,
        reads: Vec<Term>,
    },
    Output(Vec<Word>),
    FastMath,
    /// `name` is given to the function that the last directive makes.
    Directives {
        name: Option<Word>,
        chain: Term,
    },
}

/// `name(at) = value for domain where conditions`
pub(super) struct Definition {
    pub name: Word,
    pub at: Vec<Term>,
    /// The operator of `+=` and its like.
    pub combine: Option<Op>,
    pub value: Term,
    pub domain: Option<Word>,
    pub conditions: Vec<Term>,
}

/// An expression, or the argument of a directive.
pub(super) struct Term {
    pub line: u32,
    pub kind: TermKind,
}

pub(super) enum TermKind {
    Integer(u64),
    Real(f64),
    Bool(bool),
    Text(String),
    Name(Word),
    Call(Word, Vec<Term>),
    Tuple(Vec<Term>),
    Negate(Box<Term>),
    Not(Box<Term>),
    /// Operators, each with its line and right operand, that apply from left to right.
    Chain(Box<Term>, Vec<(Operator, u32, Term)>),
    Path(Box<Term>, Vec<Suffix>),
}

pub(super) enum Suffix {
    /// `[1]`
    Pick(usize),
    /// `.x`
    Member(Word),
    /// `.dim(0)`
    Method(Word, Vec<Term>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Plain(Op),
    NotEqual,
    Greater,
    AtLeast,
    Both,
    Either,
}

/// How tightly comparisons bind. Unlike other operators, they do not chain.
pub(super) const COMPARISON: u8 = 3;

/// How tightly `-` and `!` bind before an operand. Nothing is tighter that could need brackets.
pub(super) const PREFIX: u8 = 10;

impl Operator {
    /// How it is written, and how tightly it binds.
    fn describe(self) -> (&'static str, u8) {
        match self {
            Operator::Either => ("||", 1),
            Operator::Both => ("&&", 2),
            Operator::Plain(Op::Eq) => ("==", COMPARISON),
            Operator::NotEqual => ("!=", COMPARISON),
            Operator::Plain(Op::Lt) => ("<", COMPARISON),
            Operator::Plain(Op::Le) => ("<=", COMPARISON),
            Operator::Greater => (">", COMPARISON),
            Operator::AtLeast => (">=", COMPARISON),
            Operator::Plain(Op::Or) => ("|", 4),
            Operator::Plain(Op::Xor) => ("^", 5),
            Operator::Plain(Op::And) => ("&", 6),
            Operator::Plain(Op::Shl) => ("<<", 7),
            Operator::Plain(Op::Shr) => (">>", 7),
            Operator::Plain(Op::Add) => ("+", 8),
            Operator::Plain(Op::Sub) => ("-", 8),
            Operator::Plain(Op::Mul) => ("*", 9),
            Operator::Plain(Op::Div) => ("/", 9),
            Operator::Plain(Op::Mod) => ("%", 9),
            Operator::Plain(op) => unreachable!("{op:?} has no symbol"),
        }
    }

    pub fn symbol(self) -> &'static str {
        self.describe().0
    }

    pub fn precedence(self) -> u8 {
        self.describe().1
    }
}

impl Term {
    pub fn as_word(&self) -> Option<&Word> {
        if let TermKind::Name(word) = &self.kind { Some(word) } else { None }
    }

    /// The names whose values it uses. To read the shape of a buffer is not to use it.
    pub fn add_uses<'a>(&'a self, uses: &mut Vec<&'a Name>) {
        match &self.kind {
            TermKind::Integer(_) | TermKind::Real(_) | TermKind::Bool(_) | TermKind::Text(_) => {}
            TermKind::Name(word) => uses.push(&word.text),
            TermKind::Call(word, terms) => {
                uses.push(&word.text);
                terms.iter().for_each(|term| term.add_uses(uses));
            }
            TermKind::Tuple(terms) => terms.iter().for_each(|term| term.add_uses(uses)),
            TermKind::Path(_, suffixes) if !matches!(suffixes[..], [Suffix::Pick(_)]) => {}
            TermKind::Negate(term) | TermKind::Not(term) | TermKind::Path(term, _) => term.add_uses(uses),
            TermKind::Chain(first, rest) => {
                first.add_uses(uses);
                rest.iter().for_each(|(_, _, term)| term.add_uses(uses));
            }
        }
    }
}

impl Statement {
    /// The function that it defines or updates.
    pub fn function(&self) -> Option<&Word> {
        use StatementKind::*;
        match &self.kind {
            Define(Definition { name, .. }) | Boundary { name, .. } | External { name, .. } => Some(name),
            _ => None,
        }
    }

    /// The names that it gives a meaning to.
    pub fn declared(&self) -> Vec<&Word> {
        use StatementKind::*;
        match &self.kind {
            Input { name, .. } | Param { name, .. } | Directives { name: Some(name), .. } => vec![name],
            Let { names, .. } => names.iter().collect(),
            Domain { name, axes, .. } => {
                [name].into_iter().chain(axes.iter().filter_map(|(axis, _)| axis.as_ref())).collect()
            }
            _ => self.function().into_iter().collect(),
        }
    }

    /// The name that its errors mention.
    pub fn subject(&self) -> Option<&Word> {
        match &self.kind {
            StatementKind::Directives { chain: Term { kind: TermKind::Path(base, _), .. }, .. } => base.as_word(),
            _ => self.declared().first().copied(),
        }
    }

    /// The names whose values it uses.
    pub fn uses(&self) -> Vec<&Name> {
        use StatementKind::*;
        let terms: Vec<&Term> = match &self.kind {
            Let { value, .. } => vec![value],
            Define(Definition { at, value, conditions, .. }) => at.iter().chain([value]).chain(conditions).collect(),
            Domain { conditions: terms, .. } | Boundary { args: terms, .. } | External { reads: terms, .. } => {
                terms.iter().collect()
            }
            _ => Vec::new(),
        };
        let mut uses = Vec::new();
        terms.into_iter().for_each(|term| term.add_uses(&mut uses));
        uses
    }
}
