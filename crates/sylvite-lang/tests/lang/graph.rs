//! Compares snapshots without the help of the printer.

use std::collections::HashMap;
use std::fmt::Write;
use sylvite_ir::{ExprId, Ir, Op};
use sylvite_lang::{Parameter, Snapshot, text};
use sylvite_runtime::Location;

/// Numbers nodes in the order they are met, so that equal graphs give equal lists.
struct Nodes<'a> {
    ir: &'a Ir,
    numbers: HashMap<ExprId, usize>,
    list: String,
}

impl Nodes<'_> {
    fn number(&mut self, roots: &[ExprId]) -> Vec<usize> {
        let ir = self.ir;
        for e in ir.post_order(roots, |e| !self.numbers.contains_key(&e)) {
            let op = match ir.op(e) {
                Op::Var(var) => format!("{:?}", ir.var_info(var)),
                Op::Load(array) => format!("{:?}", ir.array_info(array)),
                Op::Require(message) => format!("require {:?}", ir.message(message).pieces),
                Op::Print(message) => format!("print {:?}", ir.message(message).pieces),
                op => format!("{op:?}"),
            };
            let args: Vec<_> = ir.args(e).iter().map(|arg| self.numbers[arg]).collect();
            writeln!(self.list, "{op} {} {args:?}", ir.ty(e)).unwrap();
            self.numbers.insert(e, self.numbers.len());
        }
        roots.iter().map(|root| self.numbers[root]).collect()
    }
}

/// All of a snapshot but its source locations.
pub fn dump(Snapshot { algorithm, schedule }: &Snapshot) -> String {
    let ir = &algorithm.ir;
    let mut nodes = Nodes { ir, numbers: HashMap::new(), list: String::new() };
    let mut lines = vec![format!("{:?} {}", algorithm.outputs, algorithm.fast_math)];
    for parameter in &algorithm.signature.parameters {
        lines.push(match parameter {
            Parameter::Scalar(decl) => format!("{:?} {} {:?} {:?}", decl.name, decl.element, decl.default, decl.limits),
            Parameter::Buffer(decl) => format!("{:?} {} {:?}", decl.name, decl.element, decl.axes),
        });
    }
    for func in &algorithm.funcs {
        let arrays: Vec<_> = func.arrays.iter().map(|&array| ir.array_info(array)).collect();
        lines.push(format!("{:?} {arrays:?}", func.name));
        for stage in &func.stages {
            let domain: Vec<_> =
                stage.domain.iter().flat_map(|axis| [ir.var(axis.var), axis.min, axis.extent]).collect();
            let parts = [&domain, &stage.predicates, &stage.at, &stage.values].map(|roots| nodes.number(roots));
            lines.push(format!("{parts:?}"));
        }
        if let Some(external) = &func.external {
            let parts = [&external.footprint, &external.scalars].map(|roots| nodes.number(roots));
            lines.push(format!("{:?} {parts:?}", external.code.name()));
        }
    }
    for directive in schedule {
        let mut numbered = directive.map(|&e| Ok(nodes.number(&[e])), |func| Ok(func.clone())).unwrap();
        numbered.location = Location::new("", 0);
        lines.push(format!("{numbered:?}"));
    }
    lines.join("\n") + &nodes.list
}

/// Prints `snapshot`, checks that the text parses back to the same graph and prints the same again, and returns it.
#[track_caller]
pub fn round_trip(snapshot: &Snapshot) -> String {
    let printed = text::print(snapshot);
    // SAFETY: the pipeline is never compiled.
    let parsed = unsafe { text::parse_trusted(&printed, "printed.syl") }.and_then(|draft| draft.snapshot());
    let parsed = parsed.unwrap_or_else(|error| panic!("{error}\n{printed}"));
    let again = text::print(&parsed);
    assert!(again == printed, "printed first as\n{printed}\nand then as\n{again}");
    assert!(dump(&parsed) == dump(snapshot), "this parses to another graph:\n{printed}");
    printed
}
