//! What happens between passes: the verifier in debug builds, and the output that `SYLVITE_DEBUG` asks for.

use crate::Program;
use crate::graph::Graph;
use std::sync::LazyLock;
use std::time::Instant;
use sylvite_ir::{print_block, verify};
use sylvite_runtime::Result;

/// `SYLVITE_DEBUG`: 1 shows passes and their times, 2 the code after each, and 3 the back end's source too.
pub fn debug_level() -> u8 {
    static LEVEL: LazyLock<u8> =
        LazyLock::new(|| std::env::var("SYLVITE_DEBUG").ok().and_then(|v| v.parse().ok()).unwrap_or(0));
    *LEVEL
}

pub(crate) struct Observer {
    started: Instant,
    last_shown: String,
}

impl Observer {
    pub fn new() -> Observer {
        Observer { started: Instant::now(), last_shown: String::new() }
    }

    pub fn run(
        &mut self,
        name: &str,
        program: &mut Program,
        pass: impl FnOnce(&mut Program) -> Result<()>,
    ) -> Result<()> {
        pass(program)?;
        self.loops(name, program);
        Ok(())
    }

    pub fn graph(&mut self, name: &str, graph: &Graph, program: &Program) {
        self.report(name, || graph.describe(&program.ir));
    }

    pub fn loops(&mut self, name: &str, program: &Program) {
        self.report(name, || print_block(&program.ir, &program.body));
        if cfg!(debug_assertions)
            && let Err(complaint) =
                verify(&program.ir, &program.body, program.signature.buffers().map(|decl| decl.array))
        {
            panic!("after the pass `{name}`, {complaint}");
        }
    }

    fn report(&mut self, name: &str, text: impl FnOnce() -> String) {
        if debug_level() >= 1 {
            eprintln!("sylvite: {name:<16}{:9.3} ms", self.started.elapsed().as_secs_f64() * 1e3);
        }
        if debug_level() >= 2 {
            let text = text();
            eprintln!("{}", if text == self.last_shown { "(no change)\n" } else { &text });
            self.last_shown = text;
        }
        self.started = Instant::now();
    }
}
