//! What lowering is asked for, and what it gives.

use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;
use sylvite_ir::{ArrayId, Block, ExprId, Ir, Message, Op, Stmt, Target, VarId};
use sylvite_lang::schedule::Trace;
use sylvite_lang::{ExternalFn, Signature, Snapshot};
use sylvite_runtime::{ElementType, Error, Location};

/// An output of this many bytes does not stay in the cache, so writing it through the cache is wasted work.
pub const LARGE_OUTPUT: usize = 32 << 20;

/// One of the ways in which a pipeline is compiled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    /// The machine.
    pub target: Target,
    /// Whether to do without assumptions. The usual variant takes it that no region is empty, no coordinate
    /// wraps, and so on, and checks that at entry with [`Failure::Assumption`].
    pub careful: bool,
    /// Whether to prepare for outputs of [`LARGE_OUTPUT`] bytes or more. Smaller ones work too.
    pub large_outputs: bool,
    /// Values of argument variables, such as strides, that every call of this variant has.
    pub known: Vec<(VarId, u64)>,
}

/// A lowered pipeline. A call whose outputs are all empty does nothing, and must not run it.
pub struct Program {
    /// Holds its expressions.
    pub ir: Ir,
    /// What a call passes.
    pub signature: Arc<Signature>,
    /// What it was lowered for.
    pub variant: Variant,
    /// To be evaluated in order before `body` runs. Each is meaningful only if those before it hold.
    pub checks: Vec<Check>,
    /// The loops.
    pub body: Block,
    /// What each [`Stmt::Host`] asks for.
    pub sites: Vec<HostSite>,
    /// Which transformations applied.
    pub report: Report,
    /// What the constraints and [`Variant::known`] replace argument variables by.
    pub(crate) facts: FxHashMap<ExprId, ExprId>,
    /// Arrays in which no two elements are 2^31 or more apart.
    pub(crate) compact: FxHashSet<ArrayId>,
    /// The check that bounds each sum, so that a tighter bound can replace it.
    bounded: FxHashMap<(ExprId, ExprId, bool), (usize, i64)>,
}

/// A condition on the arguments of a call.
pub struct Check {
    /// A bool that depends only on argument variables.
    pub holds: ExprId,
    /// What follows if it is false.
    pub failure: Failure,
}

/// What a failed check means.
#[derive(Clone)]
pub enum Failure {
    /// The call needs the careful variant.
    Assumption,
    /// The call is refused. The expressions fill the template's gaps.
    Refusal(Template, Vec<ExprId>),
}

/// An error with gaps for values.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Template {
    /// The cause and its place.
    pub message: Message,
    /// The likely fix.
    pub help: Option<String>,
}

/// A box of an array that a host call is given. Its words are the first coordinate and extent of each axis, the
/// address of its first element, and then for each axis the address of the next element along it.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct ViewSpec {
    /// The type of its elements.
    pub element: ElementType,
    /// How many axes it has.
    pub rank: usize,
}

/// Something that generated code asks its host to do.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum HostSite {
    /// Fails. The words are values of these types, for the template's gaps.
    Fail(Template, Vec<ElementType>),
    /// Fails with one of these `require`s, each with its function's name. The first word is its position plus 1,
    /// and the rest are the values for its message.
    Require(Vec<(Arc<str>, Message, Vec<ElementType>)>),
    /// Prints a line. The words are values of these types.
    Print(Message, Vec<ElementType>),
    /// Reports an event. For a load or store the words are `rank` coordinates and a value of type `element`; for a
    /// realization, the first coordinate and extent of each axis.
    Trace { func: Arc<str>, value: usize, event: Trace, rank: usize, element: ElementType },
    /// If the cache holds `views` under `key` further words, copies them out and writes 1 to the i32 whose address
    /// is the last word. `cache` tells functions apart.
    Recall { cache: usize, views: Vec<ViewSpec>, key: usize },
    /// Copies `views` into the cache, under `key` further words.
    Remember { cache: usize, views: Vec<ViewSpec>, key: usize },
    /// Runs foreign code. The words are the inputs, the outputs and then the scalars.
    #[serde(skip)]
    External { code: ExternalFn, inputs: Vec<ViewSpec>, outputs: Vec<ViewSpec>, scalars: Vec<ElementType> },
}

/// How often each transformation applied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// Windows that slide by a fixed step, and are filled by starting their loop early.
    pub stepped_windows: usize,
    /// Windows whose valid part is tracked at run time.
    pub tracked_windows: usize,
    /// Axes of storage that wrap round.
    pub folds: usize,
    /// Loops that several stages share.
    pub fused_loops: usize,
    /// Bodies that have a second copy for the interior.
    pub partitions: usize,
    /// Loops that became vector code.
    pub vectorized: usize,
    /// Vectorized loops that stayed scalar, such as a tail on a target without masks.
    pub scalarized: usize,
    /// Values that a stencil shifts from one iteration to the next instead of computing them again.
    pub carried_taps: usize,
    /// Loads down a column that are read as transposed squares.
    pub transposes: usize,
    /// Producers that run beside other work.
    pub forks: usize,
}

impl Variant {
    /// The usual variant, which knows nothing of its calls.
    pub fn new(target: Target) -> Variant {
        Variant { target, careful: false, large_outputs: false, known: Vec::new() }
    }
}

impl Template {
    /// An error whose text is `pieces`, with a value between each two.
    pub(crate) fn new<const N: usize>(pieces: [&str; N], location: &Location) -> Template {
        Template {
            message: Message { pieces: pieces.map(String::from).into(), location: location.clone() },
            help: None,
        }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Template {
        Template { help: Some(help.into()), ..self }
    }

    /// The error, with `values` in its gaps.
    pub fn fill(&self, values: impl IntoIterator<Item = sylvite_lang::Scalar>) -> Error {
        let error = Error::new(sylvite_lang::fill_message(&self.message, values)).at(&self.message.location);
        self.help.iter().fold(error, |error, help| error.help(help))
    }
}

impl ViewSpec {
    /// How many words describe it.
    pub fn words(self) -> usize {
        3 * self.rank + 1
    }
}

impl Program {
    pub(crate) fn new(snapshot: &Snapshot, variant: &Variant) -> Program {
        let mut ir = snapshot.algorithm.ir.clone();
        ir.has_fma = variant.target.has_fma();
        Program {
            ir,
            signature: snapshot.algorithm.signature.clone(),
            variant: variant.clone(),
            checks: Vec::new(),
            body: Block::new(),
            sites: Vec::new(),
            report: Report::default(),
            facts: FxHashMap::default(),
            compact: FxHashSet::default(),
            bounded: FxHashMap::default(),
        }
    }

    /// The value of a variable that holds part of a buffer's shape, as an index.
    pub(crate) fn shape(&self, var: VarId) -> ExprId {
        let e = self.ir.var(var);
        self.ir.cast(sylvite_ir::Type::INDEX, self.facts.get(&e).copied().unwrap_or(e))
    }

    pub(crate) fn check(&mut self, holds: ExprId, failure: Failure) {
        if self.ir.as_bool(holds) != Some(true) {
            self.checks.push(Check { holds, failure });
        }
    }

    /// Checks `holds` where `live` is true. Of many bounds on one sum, as a stencil gives, only the tightest stays.
    pub(crate) fn check_bound(&mut self, live: ExprId, holds: ExprId, failure: Failure) {
        let ir = &self.ir;
        let check = Check { holds: ir.or(ir.not(live), holds), failure };
        let Some((sum, limit)) = ir.operands(holds, Op::Le).and_then(|[sum, limit]| Some((sum, ir.as_int(limit)?)))
        else {
            return self.check(check.holds, check.failure);
        };
        let key = (live, sum, matches!(check.failure, Failure::Assumption));
        match self.bounded.get_mut(&key) {
            Some((position, tightest)) if limit < *tightest => (self.checks[*position], *tightest) = (check, limit),
            Some(_) => {}
            None => {
                self.bounded.insert(key, (self.checks.len(), limit));
                self.checks.push(check);
            }
        }
    }
}

/// Adds a site, and returns the statement that calls it.
pub(crate) fn host_call(sites: &mut Vec<HostSite>, site: HostSite, args: Vec<ExprId>) -> Stmt {
    sites.push(site);
    Stmt::Host { site: sites.len() as u32 - 1, args }
}
