//! Makes a random program, schedule and calls from a seed.
//!
//! Every program has the parameters `n`, a small i32 that can be 0 or negative; `k`, a bool; and `s`, of any type.

mod algorithm;
mod calls;
mod derived;
mod loops;
mod outline;
mod reads;
mod reckless;
mod schedule;
mod updates;
mod values;

use crate::Case;
use crate::dice::Dice;
use sylvite::Target;

/// The case for `seed`. Only its target depends on `targets`, which must not be empty.
pub fn generate(seed: u64, targets: &[Target]) -> Case {
    let dice = Dice::new(Dice::new(seed).word());
    let algorithm = algorithm::Algorithm::new(&dice);
    let mut calls = calls::calls(&dice, &algorithm);
    let mut lines = algorithm.lines;
    let directives = schedule::schedule(&dice, algorithm.funcs, &mut calls);
    if !directives.is_empty() {
        lines.push("schedule {".to_owned());
        lines.extend(directives.iter().map(|directive| format!("    {directive}")));
        lines.push("}".to_owned());
    }
    Case { seed, target: targets[(seed % targets.len() as u64) as usize], source: lines.join("\n") + "\n", calls }
}
