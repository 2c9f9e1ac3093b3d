//! Times the compilation of long chains of stages, which should grow in step with their length.

use std::time::Instant;
use sylvite::{Func, Input, Pipeline, Result, Var};

fn compile_and_run(stages: usize) -> Result<f64> {
    let (started, x, input) = (Instant::now(), Var::new("x"), Input::<i32, 1>::new("input"));
    let mut f = Func::new("f", x, input.at(x));
    for _ in 0..stages {
        f = Func::new("f", x, f.at(x) + input.at(x));
        f.compute_root();
    }
    Pipeline::new(&f).compile()?.run((&[1; 64],), &mut [0; 64])?;
    Ok(started.elapsed().as_secs_f64() * 1e3)
}

fn main() -> Result<()> {
    // The first compilation also loads LLVM.
    compile_and_run(1)?;
    println!("{:>8}{:>12}", "stages", "ms");
    for stages in [100, 200, 400, 2000] {
        println!("{stages:8}{:12.1}", compile_and_run(stages)?);
    }
    Ok(())
}
