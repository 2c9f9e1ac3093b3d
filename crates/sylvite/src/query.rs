//! Bounds queries: which input an output needs, and which output an input allows.

use crate::{Arg, Args, Error, Parameter, Result, Signature, Target};
use std::sync::Arc;
use sylvite_ir::eval::Tape;
use sylvite_lang::{Snapshot, Words};
use sylvite_lower::Variant;

/// The coordinates that a buffer covers along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The first.
    pub min: i32,
    /// How many there are.
    pub extent: i32,
}

/// Answers questions about the sizes of a pipeline's buffers. The answers come from the algorithm alone.
pub struct Queries {
    signature: Arc<Signature>,
    /// For the usual variant and the careful one: whether it applies, and then for each input whether it is read, and
    /// the first and last coordinate along each axis.
    needs: [Tape; 2],
}

impl Queries {
    pub(crate) fn new(snapshot: &Snapshot, target: Target) -> Result<Queries> {
        let tape = |careful| {
            let needs = sylvite_lower::needs(snapshot, &Variant { careful, ..Variant::new(target) })?;
            let inputs = needs.inputs.iter().flat_map(|(live, axes)| [*live].into_iter().chain(axes.concat()));
            Ok::<_, Error>(Tape::new(&needs.ir, &[needs.applies].into_iter().chain(inputs).collect::<Vec<_>>()))
        };
        Ok(Queries { signature: snapshot.algorithm.signature.clone(), needs: [tape(false)?, tape(true)?] })
    }

    /// The box of each input that is read when each output buffer covers its box in `outputs`. An input that is not
    /// read gets extents of 0.
    ///
    /// `args` are as for a call, but an input may be [`Arg::Default`]. Its own shape then counts as unlimited, so a
    /// boundary condition on it clips nothing.
    pub fn inputs_needed<'a>(&self, args: impl Args<'a>, outputs: &[&[Extent]]) -> Result<Vec<Vec<Extent>>> {
        let needs = self.needs(&mut self.bind(&args.into_args()?)?, outputs)?;
        let extent =
            |[lo, hi]: [i64; 2]| Some(Extent { min: lo.try_into().ok()?, extent: (hi - lo + 1).try_into().ok()? });
        let boxes = self.signature.inputs().zip(needs).map(|(decl, axes)| {
            let too_large = || {
                Error::new(format!("the part of `{}` that is needed is too large for a buffer", decl.name))
                    .at(&decl.location)
            };
            axes.into_iter().map(extent).collect::<Option<_>>().ok_or_else(too_large)
        });
        boxes.collect()
    }

    /// The largest box inside `limit` that the inputs in `args` are enough for, with every output covering that
    /// box; `None` if there is no such point. An axis that no input limits is as in `limit`.
    pub fn largest_output<'a>(&self, args: impl Args<'a>, limit: &[Extent]) -> Result<Option<Vec<Extent>>> {
        let words = self.bind(&args.into_args()?)?;
        let span = |axis: &sylvite_lang::Axis| {
            let (min, extent) = (i64::from(words[axis.min.index()] as i32), words[axis.extent.index()] as i64);
            [min, min + extent - 1]
        };
        let held: Vec<[i64; 2]> = self.signature.inputs().flat_map(|decl| decl.axes.iter().map(span)).collect();
        // By how many coordinates, in all, the inputs fall short.
        let shortfall = |region: &[Extent]| -> Result<i64> {
            let needs = self.needs(&mut words.clone(), &vec![region; self.signature.outputs.len()])?.concat();
            Ok(needs
                .iter()
                .zip(&held)
                .filter(|(need, _)| need[0] <= need[1])
                .map(|(need, has)| (has[0] - need[0]).max(0) + (need[1] - has[1]).max(0))
                .sum())
        };
        if limit.iter().any(|axis| axis.extent < 1) {
            return Ok(None);
        }
        // This also refuses a limit whose coordinates do not fit.
        shortfall(limit)?;
        // Needs only grow with the box, so each end moves in for as long as that helps, found by bisection.
        let mut region = limit.to_vec();
        for (axis, from_start) in (0..limit.len()).flat_map(|axis| [(axis, true), (axis, false)]) {
            let whole = region[axis];
            let mut trimmed = |by: i32| {
                region[axis] =
                    Extent { min: if from_start { whole.min + by } else { whole.min }, extent: whole.extent - by };
                shortfall(&region)
            };
            let (best, mut low, mut high) = (trimmed(whole.extent - 1)?, 0, whole.extent - 1);
            while low < high {
                let middle = low + (high - low) / 2;
                (low, high) = if trimmed(middle)? <= best { (low, middle) } else { (middle + 1, high) };
            }
            trimmed(low)?;
        }
        Ok((shortfall(&region)? == 0).then_some(region))
    }

    fn bind(&self, args: &[Arg]) -> Result<Words> {
        let given = |position: usize| !matches!(args.get(position), None | Some(Arg::Default));
        let mut signature = Signature::clone(&self.signature);
        let (kept, open): (Vec<_>, Vec<_>) = (0..signature.parameters.len().max(args.len())).partition(|&position| {
            given(position) || matches!(signature.parameters.get(position), None | Some(Parameter::Scalar(_)))
        });
        signature.parameters =
            kept.iter().filter_map(|&position| self.signature.parameters.get(position).cloned()).collect();
        let mut words = signature.bind_inputs(
            &kept.iter().map(|&position| args.get(position).cloned().unwrap_or(Arg::Default)).collect::<Vec<_>>(),
        )?;
        for position in open {
            if let Parameter::Buffer(decl) = &self.signature.parameters[position] {
                set_shape(&mut words, decl, &vec![Extent { min: i32::MIN / 2, extent: i32::MAX }; decl.axes.len()])?;
            }
        }
        Ok(words)
    }

    /// The first and last coordinate that is read along each axis of each input.
    fn needs(&self, words: &mut Words, outputs: &[&[Extent]]) -> Result<Vec<Vec<[i64; 2]>>> {
        if outputs.len() != self.signature.outputs.len() {
            return Err(Error::new(format!(
                "the pipeline writes {} output buffers, but {} were described",
                self.signature.outputs.len(),
                outputs.len()
            )));
        }
        self.signature.outputs.iter().zip(outputs).try_for_each(|(decl, region)| set_shape(words, decl, region))?;
        let anything = outputs.iter().any(|region| region.iter().all(|axis| axis.extent > 0));
        let answer =
            self.needs.iter().map(|tape| tape.evaluate(|var| words[var.index()])).find(|answer| answer[0] != 0);
        let mut results =
            answer.expect("the careful variant assumes nothing").into_iter().skip(1).map(u64::cast_signed);
        let mut next = || results.next().unwrap_or(0);
        let input = |decl: &sylvite_lang::BufferDecl| {
            let read = next() != 0 && anything;
            decl.axes.iter().map(|_| [next(), next()]).map(|span| if read { span } else { [0, -1] }).collect()
        };
        Ok(self.signature.inputs().map(input).collect())
    }
}

fn set_shape(words: &mut Words, decl: &sylvite_lang::BufferDecl, region: &[Extent]) -> Result<()> {
    if region.len() != decl.axes.len()
        || region.iter().any(|axis| axis.extent < 0 || axis.min.checked_add((axis.extent - 1).max(0)).is_none())
    {
        return Err(Error::new(format!("`{}` needs {} axes whose coordinates fit i32", decl.name, decl.axes.len()))
            .at(&decl.location));
    }
    for (axis, given) in decl.axes.iter().zip(region) {
        (words[axis.min.index()], words[axis.extent.index()]) = (given.min.cast_unsigned().into(), given.extent as u64);
    }
    Ok(())
}
