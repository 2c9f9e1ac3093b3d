//! From a lowered program to code in this process.

use crate::{Isa, Result, Target, thread_count};
use std::time::Instant;
use sylvite_codegen::llvm;
use sylvite_ir::eval::Tape;
use sylvite_llvm::{Code, CodegenLevel, Format, Machine, Options};
use sylvite_lower::{Program, debug_level};
use sylvite_runtime::abi::Entry;

/// A thread is worth starting for this many bytes of LLVM IR.
const BYTES_PER_THREAD: usize = 8 << 10;

/// The time of LLVM's optimizing code generator grows with the square of a block's length. Code with a longer block
/// than this, which only a runaway inlining makes, gets the quick one.
const LONGEST_OPTIMIZED_BLOCK: usize = 12_000;

pub(crate) struct Native {
    pub entry: Entry,
    /// Computes the scalars of the frame.
    pub frame: Tape,
    _code: Code,
}

/// Machine code that is yet to be loaded.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Objects {
    files: Vec<Vec<u8>>,
    frame: Tape,
}

fn machine(target: Target) -> Result<Machine> {
    let host = Machine::host()?;
    let (cpu, features) = match target.isa {
        _ if target == Target::host() => return Ok(host),
        Isa::Sse4 => ("x86-64", "+sse4.1"),
        Isa::Avx2 => ("x86-64-v3", "+fast-gather"),
        Isa::Avx512 => ("x86-64-v4", ""),
        Isa::Avx512Vbmi => ("x86-64-v4", "+avx512vbmi,+avx512vnni"),
        Isa::Neon => ("generic", "+neon"),
    };
    Ok(Machine { cpu: cpu.to_owned(), features: features.to_owned(), ..host })
}

fn timed<T>(name: &str, step: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = step();
    if debug_level() >= 1 {
        eprintln!("sylvite: {name:<16}{:9.3} ms", started.elapsed().as_secs_f64() * 1e3);
    }
    result
}

pub(crate) fn compile(program: &Program) -> Result<Objects> {
    let (buffers, target): (Vec<_>, _) =
        (program.signature.buffers().map(|decl| decl.array).collect(), program.variant.target);
    let module = timed("emit", || llvm::generate(&program.ir, &program.body, &buffers, target));
    let (bytes, machine) = (module.bytes(), machine(target)?);
    let optimize =
        if module.longest_block() > LONGEST_OPTIMIZED_BLOCK { CodegenLevel::None } else { CodegenLevel::Default };
    let options = Options { passes: llvm::PASSES, verify: cfg!(debug_assertions), optimize, format: Format::Object };
    let parts = module.split(thread_count().min(bytes / BYTES_PER_THREAD));
    if debug_level() >= 3 {
        for part in &parts {
            let assembly = sylvite_llvm::compile(part, &machine, &Options { format: Format::Assembly, ..options });
            eprintln!("{part}\n{}", String::from_utf8_lossy(&assembly.unwrap_or_default()));
        }
    }
    let files = timed("llvm", || {
        let compile = |part: &String| sylvite_llvm::compile(part, &machine, &options);
        std::thread::scope(|scope| {
            let others: Vec<_> = parts[1..].iter().map(|part| scope.spawn(|| compile(part))).collect();
            let joined =
                others.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            [compile(&parts[0])].into_iter().chain(joined).collect::<Result<Vec<_>>>()
        })
    })?;
    Ok(Objects { files, frame: Tape::new(&program.ir, &module.frame) })
}

impl Objects {
    pub fn load(self) -> Result<Native> {
        let code = timed("link", || sylvite_llvm::load(&self.files))?;
        // SAFETY: the module defines this symbol with the signature of `Entry`, and `code` is kept beside it.
        let entry = unsafe { std::mem::transmute::<*const std::ffi::c_void, Entry>(code.symbol(llvm::ENTRY)?) };
        Ok(Native { entry, frame: self.frame, _code: code })
    }
}
