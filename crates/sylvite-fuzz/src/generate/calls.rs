//! The sizes, origins, layouts and parameters of a program's calls.

use super::algorithm::Algorithm;
use super::outline::Role;
use crate::dice::Dice;
use crate::{BufferPlan, Call, Coverage, Layout};
use sylvite::Extent;

#[derive(Clone, Copy, PartialEq)]
enum Size {
    Small,
    /// More than the widest vector along one axis.
    Long,
    /// Mostly 0 or 1.
    Tiny,
}

fn some_box(dice: &Dice, rank: usize, size: Size) -> Vec<Extent> {
    let mut extents = match size {
        Size::Small => [dice.within(2..=11), dice.within(2..=6), dice.within(1..=3)],
        Size::Long => [dice.pick(&[16, 17, 19, 24, 32, 33, 37, 64, 67]), dice.within(2..=5), dice.within(1..=3)],
        Size::Tiny => [(); 3].map(|()| dice.pick(&[0, 1, 1, 1, 1, 1, 2, 3])),
    };
    match (size, rank) {
        (Size::Long, 1) => extents[0] += dice.pick(&[0, 0, 64]),
        (Size::Long, _) if dice.percent(25) => extents = [dice.within(3..=9), dice.within(9..=19), 2],
        _ => {}
    }
    let is_at_zero = dice.percent(40);
    extents[..rank]
        .iter()
        .map(|&extent| Extent { min: if is_at_zero { 0 } else { dice.within(-7..=7) }, extent })
        .collect()
}

/// All have the same layouts, so that they share one compilation.
pub(super) fn calls(dice: &Dice, algorithm: &Algorithm) -> Vec<Call> {
    let odd_percent = dice.pick(&[0, 0, 30, 90]);
    let layout = |_| if dice.percent(odd_percent) { dice.pick(&Layout::ALL) } else { Layout::Planar };
    let layouts: Vec<Layout> = algorithm.funcs.iter().map(layout).collect();
    let call = |size: Size| {
        let mut shared = some_box(dice, algorithm.rank, size);
        let far = size == Size::Tiny && algorithm.is_local && dice.percent(40);
        if far {
            shared[dice.below(algorithm.rank)].min =
                dice.pick(&[1 << 30, -1_000_000, i32::MAX - 40, i32::MAX - 4, i32::MIN + 1]);
        }
        let (mut buffers, mut outputs) = (Vec::new(), 0);
        for (func, &layout) in algorithm.funcs.iter().zip(&layouts).rev() {
            let (mut name, rank) = (func.name.clone(), func.axes.len());
            let coverage = match func.role {
                _ if func.is_output => {
                    (name, outputs) = (format!("out{outputs}"), outputs + 1);
                    let is_apart = !far && (rank > shared.len() || (outputs > 1 && dice.percent(40)));
                    Coverage::Given(if is_apart { some_box(dice, rank, size) } else { shared.clone() })
                }
                Role::FittedInput if size == Size::Tiny && dice.percent(15) => Coverage::Short,
                Role::FittedInput => Coverage::Fitted,
                Role::BoundedInput if !far && rank <= shared.len() && dice.percent(50) => {
                    Coverage::Given(shared[..rank].to_vec())
                }
                Role::BoundedInput => Coverage::Given(some_box(dice, rank, size)),
                _ => continue,
            };
            buffers.push(BufferPlan { name, coverage, layout });
        }
        let n = if size == Size::Tiny { dice.within(-1..=4) } else { dice.within(1..=5) };
        let scalars = vec![("n".to_owned(), n.into()), ("k".to_owned(), dice.percent(50).into())];
        Call { data: dice.word() % 10_000, scalars, buffers }
    };
    let mut calls = [Size::Small, Size::Long, Size::Tiny].map(call).to_vec();
    if dice.percent(20) {
        // A memoized function finds its region again, perhaps with another parameter.
        let mut again = calls[0].clone();
        again.scalars[0].1 += i64::from(dice.percent(50));
        calls.push(again);
    }
    calls
}
