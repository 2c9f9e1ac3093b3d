//! Makes a failing case smaller by editing its text. An edit that makes the text invalid just fails in another way.
//!
//! Some text keeps a program's answer well defined, and is left alone: a term that is written `cast(...)`, the
//! operand of `reinterpret`, an `extern` line, and a first definition whose updates remain.

use crate::outcome::is_word_part;
use crate::{Call, Case, Coverage, Layout};
use std::ops::Range;

/// Proposes smaller cases. Each list is made afresh after an edit is kept.
type Strategy = fn(&Case) -> Vec<Case>;

/// Those that gain most come first.
const STRATEGIES: [Strategy; 7] = [
    without_calls,
    with_earlier_output,
    without_lines,
    bypassing,
    with_smaller_calls,
    with_smaller_terms,
    with_smaller_numbers,
];

/// The smallest case found that `still_fails` accepts. It stops early when that gives `None`.
pub fn shrink(mut case: Case, mut still_fails: impl FnMut(&Case) -> Option<bool>) -> Case {
    loop {
        let before = case.clone();
        for strategy in STRATEGIES {
            let (mut candidates, mut position) = (strategy(&case), 0);
            while let Some(candidate) = candidates.get(position) {
                match still_fails(candidate) {
                    Some(true) => {
                        case = candidate.clone();
                        candidates = strategy(&case);
                    }
                    Some(false) => position += 1,
                    None => return case,
                }
            }
        }
        if case == before {
            return case;
        }
    }
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|letter| !is_word_part(letter)).filter(|word| !word.is_empty())
}

fn mentions(line: &str, name: &str) -> bool {
    words(line).any(|word| word == name)
}

fn is_directive(line: &str) -> bool {
    line.starts_with(' ')
}

/// The name that a line of the algorithm declares, defines or updates.
fn subject(line: &str) -> Option<&str> {
    match words(line).next().filter(|_| !is_directive(line))? {
        "output" | "schedule" => None,
        "input" | "param" | "domain" | "extern" => words(line).nth(1),
        name => Some(name),
    }
}

/// `case` with these lines, less whatever no output needs.
fn with_lines<'a>(case: &Case, lines: impl IntoIterator<Item = &'a str>) -> Case {
    let mut lines: Vec<&str> = lines.into_iter().filter(|line| !line.is_empty()).collect();
    let is_used = |lines: &[&str], name: &str| {
        let is_value = lines.iter().any(|line| line.starts_with("param") && subject(line) == Some(name));
        lines
            .iter()
            .any(|line| (is_value || !is_directive(line)) && subject(line) != Some(name) && mentions(line, name))
    };
    while let Some(unused) = lines.iter().filter_map(|line| subject(line)).find(|name| !is_used(&lines, name)) {
        lines.retain(|line| !mentions(line, unused));
    }
    if !lines.iter().any(|line| is_directive(line)) {
        lines.retain(|line| !["schedule {", "}"].contains(line));
    }
    Case { source: lines.iter().flat_map(|line| [line, "\n"]).collect(), ..case.clone() }
}

fn with_edit(case: &Case, place: Range<usize>, replacement: &str) -> Case {
    with_lines(case, [&case.source[..place.start], replacement, &case.source[place.end..]].concat().lines())
}

fn without_calls(case: &Case) -> Vec<Case> {
    let without =
        |dropped| Case { calls: [&case.calls[..dropped], &case.calls[dropped + 1..]].concat(), ..case.clone() };
    (0..case.calls.len()).rev().map(without).collect()
}

fn with_earlier_output(case: &Case) -> Vec<Case> {
    let is_function = |line: &&str| !["input", "param", "domain"].iter().any(|word| line.starts_with(word));
    let mut names: Vec<&str> = case.source.lines().filter(is_function).filter_map(subject).collect();
    names.dedup();
    names.pop();
    let ending_at = |name: &str| {
        let (output, mut lines) = (format!("output {name}"), Vec::from_iter(case.source.lines()));
        let first = lines.iter().position(|line| line.starts_with("output "))?;
        lines.retain(|line| !line.starts_with("output "));
        lines.insert(first, &output);
        Some(with_lines(case, lines))
    };
    names.into_iter().filter_map(ending_at).collect()
}

fn without_lines(case: &Case) -> Vec<Case> {
    let lines: Vec<&str> = case.source.lines().collect();
    let is_update =
        |at: usize| subject(lines[at]).is_some_and(|name| lines[..at].iter().any(|l| subject(l) == Some(name)));
    let can_go = |&at: &usize| is_directive(lines[at]) || lines[at].starts_with("output ") || is_update(at);
    let optional: Vec<usize> = (0..lines.len()).rev().filter(can_go).collect();
    let directives: Vec<usize> = optional.iter().copied().filter(|&at| is_directive(lines[at])).collect();
    let of_one_function = directives.chunk_by(|&a, &b| words(lines[a]).next() == words(lines[b]).next());
    let groups = [&directives[..]].into_iter().chain(of_one_function).filter(|group| group.len() > 1);
    let without =
        |group: &[usize]| with_lines(case, (0..lines.len()).filter(|at| !group.contains(at)).map(|at| lines[at]));
    groups.chain(optional.chunks(1)).map(without).collect()
}

/// Makes the readers of a function read one of its sources instead.
fn bypassing(case: &Case) -> Vec<Case> {
    let (mut candidates, mut seen) = (Vec::new(), Vec::new());
    for (line, name) in case.source.lines().filter_map(|line| Some((line, subject(line)?))) {
        if seen.contains(&name) {
            continue;
        }
        for source in seen.iter().filter(|source| mentions(line, source)) {
            let redirect = |line: &str| match subject(line) == Some(name) {
                true => line.to_owned(),
                false => line.replace(&format!("{name}("), &format!("{source}(")),
            };
            let lines: Vec<String> = case.source.lines().map(redirect).collect();
            candidates.push(with_lines(case, lines.iter().map(String::as_str)));
        }
        seen.push(name);
    }
    candidates.retain(|candidate| candidate.source.lines().count() < case.source.lines().count());
    candidates
}

fn with_smaller_calls(case: &Case) -> Vec<Case> {
    let mut candidates = Vec::new();
    for (position, call) in case.calls.iter().enumerate() {
        let mut propose = |edit: &dyn Fn(&mut Call)| {
            let mut candidate = case.clone();
            edit(&mut candidate.calls[position]);
            candidates.extend((candidate != *case).then_some(candidate));
        };
        propose(&|call| call.scalars.retain(|(name, _)| mentions(&case.source, name)));
        for (buffer, plan) in call.buffers.iter().enumerate() {
            if plan.name != "out0" && !mentions(&case.source, &plan.name) {
                propose(&|call| drop(call.buffers.remove(buffer)));
            }
            propose(&|call| call.buffers[buffer].layout = Layout::Planar);
            let Coverage::Given(axes) = &plan.coverage else { continue };
            for (axis, given) in axes.iter().enumerate() {
                let smaller =
                    [1, given.extent / 2, given.extent - 1].into_iter().filter(|&to| 0 < to && to < given.extent);
                for (min, extent) in smaller.map(|extent| (given.min, extent)).chain([(0, given.extent)]) {
                    let mut axes = axes.clone();
                    (axes[axis].min, axes[axis].extent) = (min, extent);
                    propose(&|call| call.buffers[buffer].coverage = Coverage::Given(axes.clone()));
                }
            }
        }
    }
    candidates
}

/// A pair of brackets, with the name before it and the `[0]` after it.
struct Term {
    whole: Range<usize>,
    inside: Range<usize>,
}

/// Outer terms come before those inside them.
fn terms(source: &str) -> Vec<Term> {
    let (mut found, mut open) = (Vec::new(), Vec::new());
    for (at, letter) in source.char_indices() {
        if letter == '(' {
            open.push(at);
        } else if let Some(opening) = open.pop_if(|_| letter == ')') {
            let start = source[..opening].trim_end_matches(is_word_part).len();
            let pick =
                source[at + 1..].strip_prefix('[').and_then(|rest| rest.find(']')).map_or(0, |length| length + 2);
            found.push(Term { whole: start..at + 1 + pick, inside: opening + 1..at });
        }
    }
    found.sort_by_key(|term| term.whole.start);
    found
}

/// The arguments or operands that `inside` lists.
fn operands(inside: &str) -> Vec<&str> {
    let mut depth = 0;
    let separates = |letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth == 0 && [' ', ','].contains(&letter)
    };
    inside.split(separates).filter(|piece| piece.contains(is_word_part)).collect()
}

/// What precedes `at` on its line.
fn line_before(source: &str, at: usize) -> &str {
    source[..at].rsplit('\n').next().unwrap_or_default()
}

fn with_smaller_terms(case: &Case) -> Vec<Case> {
    let (source, terms, mut candidates) = (&case.source, terms(&case.source), Vec::new());
    for term in &terms {
        let (text, before) = (&source[term.whole.clone()], line_before(source, term.whole.start));
        if is_directive(before) {
            // The last argument is often an option.
            let last = source[term.inside.clone()].rfind(", ");
            candidates.extend(last.map(|last| with_edit(case, term.inside.start + last..term.inside.end, "")));
        }
        let is_reinterpreted = before.rsplit_once('(').is_some_and(|(head, _)| head.ends_with("reinterpret"));
        if before.is_empty()
            || before.ends_with('.')
            || before.starts_with("extern")
            || text.starts_with("cast(")
            || is_reinterpreted
        {
            continue;
        }
        let inner = terms.iter().filter(|other| term.inside.contains(&other.whole.start));
        let mut smaller: Vec<&str> = inner.map(|other| &source[other.whole.clone()]).take(6).collect();
        smaller.extend(operands(&source[term.inside.clone()]).into_iter().chain(["1", "true"]));
        smaller.retain(|replacement| replacement.len() < text.len());
        smaller.sort_by_key(|replacement| (replacement.len(), *replacement));
        smaller.dedup();
        candidates.extend(smaller.into_iter().map(|replacement| with_edit(case, term.whole.clone(), replacement)));
    }
    for (at, _) in source.match_indices(" where ") {
        candidates.push(with_edit(case, at..at + source[at..].find('\n').unwrap_or(0), ""));
    }
    candidates
}

fn with_smaller_numbers(case: &Case) -> Vec<Case> {
    let (source, mut candidates) = (&case.source, Vec::new());
    for word in words(source) {
        let start = word.as_ptr().addr() - source.as_ptr().addr();
        let before = line_before(source, start);
        let Some(number) = word.parse::<u64>().ok().filter(|_| !before.starts_with("extern") && !before.ends_with('.'))
        else {
            continue;
        };
        let smaller = [1, 2, 4].into_iter().filter(|&smaller| smaller < number);
        candidates.extend(smaller.map(|smaller| with_edit(case, start..start + word.len(), &smaller.to_string())));
    }
    candidates
}
