//! The sizes, origins, layouts and parameters of a program's calls.
//!
//! A kernel specializes its code on a call's layout, zero origins, small extents and domain sizes. Compiling is most
//! of the cost, so in most programs the first call has only those of them that every later call has too.

use super::algorithm::Algorithm;
use super::outline::Role;
use crate::dice::Dice;
use crate::{BufferPlan, Call, Coverage, Layout};
use sylvite::Extent;

#[derive(Clone, Copy, PartialEq)]
enum Size {
    /// More than a vector along one axis, and not small along any.
    Large,
    Small,
    /// Mostly 0 or 1.
    Tiny,
}

/// What all of a program's calls have in common.
struct Common {
    is_at_zero: bool,
    axes: [Option<Extent>; 3],
    n: Option<i32>,
}

fn some_box(dice: &Dice, common: &Common, rank: usize, size: Size) -> Vec<Extent> {
    let long = dice.pick(&[16, 17, 19, 24, 32, 33, 37, 64, 67]);
    let extents = match size {
        Size::Large if rank == 1 => [long + dice.pick(&[0, 0, 64]), 0, 0],
        Size::Large if dice.percent(25) => [dice.within(9..=11), dice.within(9..=19), 3],
        Size::Large => [long, dice.within(5..=9), 3],
        Size::Small => [dice.within(2..=11), dice.within(2..=6), dice.within(1..=3)],
        Size::Tiny => [(); 3].map(|()| dice.pick(&[0, 1, 1, 1, 1, 1, 1, 2, 3])),
    };
    let min = || match size {
        _ if common.is_at_zero => 0,
        Size::Large => dice.pick(&[-13, -10, -7, -6, 7, 8, 9]),
        _ => dice.pick(&[0, dice.within(-7..=7)]),
    };
    (0..rank).map(|axis| common.axes[axis].unwrap_or(Extent { min: min(), extent: extents[axis] })).collect()
}

fn call(dice: &Dice, algorithm: &Algorithm, common: &Common, layouts: &[Layout], size: Size) -> Call {
    let some_box = |rank| some_box(dice, common, rank, size);
    let mut shared = some_box(algorithm.rank);
    let is_far = size != Size::Large && algorithm.is_local && !common.is_at_zero && dice.percent(20);
    if is_far {
        shared[0].min = dice.pick(&[1 << 30, -1_000_000, i32::MAX - 40, i32::MAX - shared[0].extent, i32::MIN + 1]);
    }
    let (mut buffers, mut outputs) = (Vec::new(), 0);
    for (func, &layout) in algorithm.funcs.iter().zip(layouts).rev() {
        let (mut name, rank) = (func.name.clone(), func.axes.len());
        let coverage = match func.role {
            _ if func.is_output => {
                (name, outputs) = (format!("out{outputs}"), outputs + 1);
                let is_apart = !is_far && (rank > shared.len() || (outputs > 1 && dice.percent(40)));
                Coverage::Given(if is_apart { some_box(rank) } else { shared.clone() })
            }
            Role::FittedInput if size == Size::Tiny && dice.percent(15) => Coverage::Short,
            Role::FittedInput => Coverage::Fitted,
            Role::BoundedInput if rank <= shared.len() && !is_far && dice.percent(50) => {
                Coverage::Given(shared[..rank].to_vec())
            }
            Role::BoundedInput => Coverage::Given(some_box(rank)),
            _ => continue,
        };
        buffers.push(BufferPlan { name, coverage, layout });
    }
    let n = common.n.unwrap_or(if size == Size::Tiny { dice.within(-1..=4) } else { dice.within(1..=5) });
    let scalars = vec![("n".to_owned(), n.into()), ("k".to_owned(), dice.percent(50).into())];
    Call { data: dice.word() % 10_000, scalars, buffers }
}

pub(super) fn calls(dice: &Dice, algorithm: &Algorithm) -> Vec<Call> {
    let odd_percent = dice.pick(&[0, 0, 30, 90]);
    let layout = |_| if dice.percent(odd_percent) { dice.pick(&Layout::ALL) } else { Layout::Planar };
    let layouts: Vec<Layout> = algorithm.funcs.iter().map(layout).collect();
    let is_thrifty = dice.percent(if algorithm.has_open_domain { 75 } else { 96 });
    let small =
        |percent| dice.percent(percent).then(|| Extent { min: dice.pick(&[0, 0, -2]), extent: dice.within(1..=4) });
    let common = Common {
        is_at_zero: is_thrifty && dice.percent(20),
        axes: [small(4), small(10), small(if is_thrifty { 100 } else { 0 })],
        n: (is_thrifty && algorithm.has_open_domain).then(|| dice.within(0..=4)),
    };
    let mut sizes = [Size::Large, Size::Small, Size::Tiny];
    if !is_thrifty {
        dice.shuffle(&mut sizes);
    }
    let mut calls = sizes.map(|size| call(dice, algorithm, &common, &layouts, size)).to_vec();
    if dice.percent(20) {
        // A memoized function meets its region again, perhaps with other parameters.
        let other = call(dice, algorithm, &common, &layouts, Size::Small);
        calls.push(Call { buffers: calls[1].buffers.clone(), data: calls[1].data, ..other });
    }
    calls
}
