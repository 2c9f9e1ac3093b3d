//! Feeds the parser damaged text. It must give a located error, or a pipeline that round-trips.
//!
//! For a long run, set `SYLVITE_FUZZ_SEEDS=0..1000000`.

use crate::graph::round_trip;
use crate::run::seeds;
use fastrand::Rng;
use sylvite_lang::front::Draft;
use sylvite_lang::text;
use sylvite_runtime::Result;

const CORPUS: [&str; 4] = [
    include_str!("../data/unsharp.syl"),
    include_str!("../data/statements.syl"),
    include_str!("../data/directives.syl"),
    include_str!("../data/builtins.syl"),
];

const ODDITIES: [&str; 24] = [
    "\0",
    "\r",
    "\u{feff}",
    "é",
    "`",
    "\"",
    "\\",
    "#",
    "()",
    "[0]",
    "..",
    "``",
    "`a b`",
    "\"{}\"",
    "-",
    "!",
    "nan",
    "1e308",
    "4294967295",
    "18446744073709551615",
    "-2147483648",
    "_0",
    "r.x",
    "\n",
];

/// Runs of letters and digits, and single other characters.
fn pieces(text: &str) -> Vec<&str> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    text.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b)).map(|bytes| str::from_utf8(bytes).unwrap()).collect()
}

fn mutate(random: &mut Rng, source: &str) -> String {
    let (mut text, mut donor) = (pieces(source), pieces(source));
    if random.u8(..4) == 0 {
        donor = pieces(random.choice(CORPUS).unwrap());
    }
    let kind = |piece: &str| piece.chars().next().map(|first| (first.is_alphabetic(), first.is_numeric()));
    for _ in 0..random.usize(1..4) {
        let (at, from) = (random.usize(..text.len().max(1)), random.usize(..donor.len()));
        let (end, copied) = ((at + random.usize(..12)).min(text.len()), (from + random.usize(..40)).min(donor.len()));
        match random.u8(..10) {
            0 => drop(text.drain(at..end)),
            1 => drop(text.splice(at..at, donor[from..copied].iter().copied())),
            2 => drop(text.splice(at..end.min(at + 1), [random.choice(ODDITIES).unwrap()])),
            3 => text.truncate(at),
            // A word for a word, or a number for a number, usually gets past the parser.
            _ if let Some(at) = (at..text.len()).find(|&at| kind(text[at]) != kind(" ")) => {
                text[at] = donor[from..].iter().find(|piece| kind(piece) == kind(text[at])).unwrap_or(&"0");
            }
            _ => {}
        }
    }
    let mut lines: Vec<String> = text.concat().lines().map(str::to_owned).collect();
    if lines.len() > 1 && random.u8(..4) == 0 {
        let moved = lines.remove(random.usize(..lines.len()));
        lines.insert(random.usize(..lines.len()), moved);
    }
    lines.join("\n")
}

/// Whether the pipeline was accepted.
fn examine(parsed: Result<Draft>) -> bool {
    match parsed.and_then(|draft| draft.snapshot()) {
        Ok(snapshot) => !round_trip(&snapshot).is_empty(),
        Err(error) => {
            assert!(error.location().is_some(), "{error}");
            false
        }
    }
}

#[test]
fn damaged_text_is_refused_or_round_trips() {
    let drafts = CORPUS.map(|source| text::parse(source, "whole.syl").unwrap());
    let schedules = drafts.each_ref().map(|draft| text::print_schedule(&draft.snapshot().unwrap()));
    let (seeds, mut accepted) = (seeds(4000), 0);
    for seed in seeds.clone() {
        let mut random = Rng::with_seed(seed);
        let (which, is_schedule) = (random.usize(..CORPUS.len()), random.u8(..4) == 0);
        let source = mutate(&mut random, if is_schedule { &schedules[which] } else { CORPUS[which] });
        let parse = || match is_schedule {
            true => text::parse_schedule(&source, "damaged.syl", &drafts[which])
                .map(|schedule| Draft { schedule: Some(schedule), ..drafts[which].clone() }),
            false => text::parse(&source, "damaged.syl"),
        };
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| examine(parse())));
        accepted += u64::from(outcome.unwrap_or_else(|_| panic!("seed {seed} fails with:\n{source}")));
    }
    assert!(accepted >= (seeds.end - seeds.start) / 50, "only {accepted} got past the parser");
}
