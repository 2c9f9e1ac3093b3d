//! What must be known of a whole file before its statements are carried out in order.

use crate::front::Var;
use crate::schedule::Name;
use crate::text::syntax::{Definition, File, Statement, StatementKind, Term, Word};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;
use std::rc::Rc;

#[derive(Default)]
pub(super) struct Outline {
    /// The line that first declares each name.
    pub lines: FxHashMap<Name, u32>,
    /// The names of the axes of each input and function.
    pub axes: FxHashMap<Name, Rc<[Name]>>,
    /// The variables of all functions.
    pub variables: FxHashSet<Name>,
}

fn texts(words: &[Word]) -> Rc<[Name]> {
    words.iter().map(|word| word.text.clone()).collect()
}

impl Outline {
    pub fn of(file: &File) -> Outline {
        let mut outline = Outline::default();
        for statement in file.statements.iter().chain(file.schedule.iter().flatten()) {
            if let StatementKind::Input { name, axes, .. } = &statement.kind {
                outline.axes.entry(name.text.clone()).or_insert_with(|| texts(axes));
            } else if let Some(name) = statement.function().filter(|name| !outline.axes.contains_key(&name.text)) {
                let variables = outline.variables_of(statement);
                outline.variables.extend(variables.iter().cloned());
                outline.axes.insert(name.text.clone(), variables);
            }
            for word in statement.declared() {
                outline.lines.entry(word.text.clone()).or_insert(word.line);
            }
        }
        outline
    }

    /// The variables that a function gets from its first definition.
    fn variables_of(&self, statement: &Statement) -> Rc<[Name]> {
        match &statement.kind {
            StatementKind::Define(Definition { at, combine, .. }) => {
                // `+=` is an update even when it comes first, so a name with a value keeps it there.
                let has_value = |name: &Name| self.lines.contains_key(name) && !self.axes.contains_key(name);
                let variable = |(axis, term): (usize, &Term)| match term.as_word() {
                    Some(word) if combine.is_none() || !has_value(&word.text) => word.text.clone(),
                    _ => Var::implicit(axis).name(),
                };
                at.iter().take(crate::front::MOST_AXES + 1).enumerate().map(variable).collect()
            }
            StatementKind::External { vars, .. } => texts(vars),
            StatementKind::Boundary { args, .. } => {
                let source = args.first().and_then(Term::as_word).and_then(|word| self.axes.get(&word.text));
                source.map_or_else(Rc::default, |axes| axes.iter().take(crate::front::MOST_AXES).cloned().collect())
            }
            _ => Rc::default(),
        }
    }
}

/// The shortest chain of uses that leads from `start` back to it, with `start` at both ends. A function's use of
/// itself in an update does not count.
pub(super) fn cycle_through<'a>(file: &'a File, start: &'a Name) -> Option<Vec<&'a str>> {
    let mut declarations = FxHashMap::<&Name, Vec<usize>>::default();
    for (position, statement) in file.statements.iter().enumerate() {
        statement.declared().into_iter().for_each(|word| declarations.entry(&word.text).or_default().push(position));
    }
    let (mut pending, mut users, mut read) = (VecDeque::from([start]), FxHashMap::default(), FxHashSet::default());
    while let Some(name) = pending.pop_front() {
        for (stage, &position) in declarations.get(name).into_iter().flatten().enumerate() {
            let uses = if read.insert(position) { file.statements[position].uses() } else { Vec::new() };
            for used in uses.into_iter().filter(|&used| stage == 0 || used != name) {
                users.entry(used).or_insert_with(|| {
                    pending.push_back(used);
                    name
                });
            }
        }
    }
    let mut path = vec![&**start];
    let mut name = *users.get(start)?;
    while name != start {
        path.push(name);
        name = users[name];
    }
    path.push(start);
    path.reverse();
    Some(path)
}
