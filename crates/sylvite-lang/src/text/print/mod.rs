//! Writes a snapshot as text that parses back to the same graph.
//!
//! Statements and expression nodes are first put as [`phrase::Phrase`]s, whose operands are still ids. Once all are
//! known, `layout` can see what is shared, and writes the lines.

mod boundary;
mod constants;
mod definitions;
mod layout;
mod names;
mod phrase;
mod schedule;
mod spelling;

use crate::Snapshot;
use spelling::Speller;

/// The pipeline and its schedule as `.syl` text. All but its source locations and external code is kept.
pub fn print(snapshot: &Snapshot) -> String {
    let speller = Speller::new(snapshot);
    let mut lines = definitions::lines(&speller, &snapshot.algorithm);
    if !snapshot.schedule.is_empty() {
        lines.push(layout::Line::default());
        lines.extend(schedule::lines(&speller, &snapshot.schedule));
    }
    layout::write(&speller, &lines)
}

/// The directives and facts alone, as a block that [`super::parse_schedule`] reads.
pub fn print_schedule(snapshot: &Snapshot) -> String {
    let speller = Speller::new(snapshot);
    layout::write(&speller, &schedule::lines(&speller, &snapshot.schedule))
}
