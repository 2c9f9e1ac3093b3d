//! Arrays whose cells remember which point they hold, and when they were touched.

use super::races::{Access, History, Races};
use super::{ArrayStatistics, Fault, Statistics, Stop};
use crate::Program;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::sync::Arc;
use sylvite_ir::{Allocation, ArrayId, Combine, Ir, Range, Type, eval};
use sylvite_lang::Arg;
use sylvite_runtime::{Error, View, ViewMut};

pub(super) type Point = SmallVec<[i64; 4]>;

#[derive(Clone, Copy, Default)]
struct Axis {
    extent: i64,
    folded: bool,
}

#[derive(Default)]
struct Cell {
    /// The point that was last stored here, and its value.
    contents: Option<(Point, u64)>,
    history: History,
}

/// An allocation or an output. Only the cells that are touched take memory.
struct Array {
    ty: Type,
    range: Range,
    axes: SmallVec<[Axis; 4]>,
    mins: Point,
    cells: FxHashMap<i64, Cell>,
    /// Its position among the outputs, whose cells start with the caller's values.
    output: Option<usize>,
    /// Its position in [`Memory::counts`].
    count: usize,
}

struct Count {
    name: Arc<str>,
    statistics: ArrayStatistics,
    points: FxHashSet<Point>,
}

pub(super) struct Memory<'a, 'o> {
    ir: &'a Ir,
    inputs: FxHashMap<ArrayId, &'a View<'a>>,
    outputs: &'a mut [ViewMut<'o>],
    arrays: FxHashMap<ArrayId, Array>,
    counts: Vec<Count>,
    pub races: Races,
    /// How many locks are held.
    pub locks: usize,
}

fn narrowed(point: &[i64]) -> Option<SmallVec<[i32; 4]>> {
    point.iter().map(|&at| at.try_into().ok()).collect()
}

fn trap(ir: &Ir, fault: Fault, array: ArrayId, point: &[i64], what: impl std::fmt::Display) -> Stop {
    Stop::Trap(fault, format!("`{}` at {point:?} {what}", ir.array_info(array).name))
}

impl Array {
    /// Which cell holds `point`, by the same rule as flattening.
    fn index(&self, point: &[i64]) -> Option<i64> {
        let mut steps = self.axes.iter().zip(point.iter().zip(&self.mins));
        steps.try_fold(0, |index, (axis, (&at, &min))| {
            let step = at.checked_sub(min)?;
            let step = if axis.folded { step.checked_rem_euclid(axis.extent)? } else { step };
            (0..axis.extent).contains(&step).then(|| index * axis.extent + step)
        })
    }
}

impl<'a, 'o> Memory<'a, 'o> {
    pub fn new(program: &'a Program, args: &'a [Arg<'a>], outputs: &'a mut [ViewMut<'o>]) -> Self {
        let views = args.iter().filter_map(|arg| if let Arg::Buffer(view) = arg { Some(view) } else { None });
        let inputs = program.signature.inputs().map(|decl| decl.array).zip(views).collect();
        let (arrays, races) = Default::default();
        let mut memory = Memory { ir: &program.ir, inputs, outputs, arrays, counts: Vec::new(), races, locks: 0 };
        for (position, decl) in program.signature.outputs.iter().enumerate() {
            let dims = memory.outputs[position].dims();
            let axes = dims.iter().map(|dim| Axis { extent: dim.extent.into(), folded: false }).collect();
            let mins = dims.iter().map(|dim| dim.min.into()).collect();
            memory.add(decl.array, axes, mins, Some(position));
        }
        memory
    }

    fn add(&mut self, id: ArrayId, axes: SmallVec<[Axis; 4]>, mins: Point, output: Option<usize>) -> &mut Count {
        let info = self.ir.array_info(id);
        let count = self.counts.iter().position(|count| count.name == info.name).unwrap_or_else(|| {
            self.counts.push(Count { name: info.name, statistics: Default::default(), points: Default::default() });
            self.counts.len() - 1
        });
        let array = Array { ty: info.ty, range: info.range, axes, mins, cells: Default::default(), output, count };
        self.arrays.insert(id, array);
        &mut self.counts[count]
    }

    /// `extents` are in the order of the allocation's `dims`.
    pub fn allocate(&mut self, allocation: &Allocation, extents: &[i64]) -> Result<(), Stop> {
        let mut axes: SmallVec<[Axis; 4]> = SmallVec::from_elem(Axis::default(), extents.len());
        for (dim, &extent) in allocation.dims.iter().zip(extents) {
            axes[dim.axis] = Axis { extent: extent.max(0), folded: dim.folded };
        }
        let extents: Vec<i64> = axes.iter().map(|axis| axis.extent).collect();
        if extents.iter().try_fold(1i64, |size, &extent| size.checked_mul(extent)).is_none() {
            let name = self.ir.array_info(allocation.array).name;
            return Err(Error::new(format!("out of memory: `{name}` has the extents {extents:?}")).into());
        }
        self.add(allocation.array, axes, Point::from_elem(0, extents.len()), None).statistics.allocations.push(extents);
        Ok(())
    }

    pub fn free(&mut self, array: ArrayId) {
        self.arrays.remove(&array);
    }

    /// Sets the coordinates of an array's first cell. Returns the old ones, or `None` if it is not allocated.
    pub fn place(&mut self, array: ArrayId, mins: Point) -> Option<Point> {
        self.arrays.get_mut(&array).map(|array| std::mem::replace(&mut array.mins, mins))
    }

    /// The cell for `point`, once it is known to be in bounds and free of races.
    fn touch(&mut self, id: ArrayId, point: &[i64], access: Access) -> Result<&mut Cell, Stop> {
        let ir = self.ir;
        let Some(array) = self.arrays.get_mut(&id) else {
            return Err(trap(ir, Fault::OutOfBounds, id, point, "is used while it has no writable storage"));
        };
        let Some(index) = array.index(point) else {
            let extents: Vec<_> = array.axes.iter().map(|axis| axis.extent).collect();
            let what = format!("is outside its storage, which starts at {:?} and has extents {extents:?}", array.mins);
            return Err(trap(ir, Fault::OutOfBounds, id, point, what));
        };
        let cell = array.cells.entry(index).or_default();
        if let Some(output) = array.output.filter(|_| cell.contents.is_none()) {
            let word = narrowed(point).and_then(|point| self.outputs[output].view().word(&point));
            cell.contents = word.map(|word| (point.into(), word));
        }
        let access = match access {
            _ if self.locks == 0 => access,
            Access::Read => Access::GuardedRead,
            _ => Access::GuardedWrite,
        };
        self.races.record(&mut cell.history, access).map_err(|(var, earlier)| {
            let what = format!("has a {earlier:?} and a {access:?} in two iterations of `{}`", ir.var_info(var).name);
            trap(ir, Fault::Race, id, point, what)
        })?;
        Ok(cell)
    }

    fn contents(ir: &Ir, id: ArrayId, point: &[i64], cell: &Cell) -> Result<u64, Stop> {
        match &cell.contents {
            Some((held, word)) if **held == *point => Ok(*word),
            Some((held, _)) => {
                Err(trap(ir, Fault::Overwritten, id, point, format!("is read, but its cell holds {held:?}")))
            }
            None => Err(trap(ir, Fault::Unwritten, id, point, "is read before it is written")),
        }
    }

    pub fn load(&mut self, id: ArrayId, point: &[i64]) -> Result<u64, Stop> {
        let ir = self.ir;
        match self.inputs.get(&id) {
            Some(view) => narrowed(point)
                .and_then(|point| view.word(&point))
                .ok_or_else(|| trap(ir, Fault::OutOfBounds, id, point, "is outside the input")),
            None => Self::contents(ir, id, point, self.touch(id, point, Access::Read)?),
        }
    }

    /// Replaces an element by `word`, or combines the two.
    pub fn store(
        &mut self,
        id: ArrayId,
        point: &[i64],
        mut word: u64,
        access: Access,
        combine: Option<Combine>,
    ) -> Result<(), Stop> {
        let ir = self.ir;
        let cell = self.touch(id, point, access)?;
        if let Some(combine) = combine {
            let (old, ty) = (Self::contents(ir, id, point, cell)?, ir.array_info(id).ty);
            word = eval::apply(combine.op(), ty, ty, [old, word, 0], ir.has_fma);
        }
        cell.contents = Some((point.into(), word));
        let Array { ty, range, output, count, .. } = self.arrays[&id];
        if !ty.is_float() && !range.contains(ty.integer(word)) {
            let what = format!("is set to {}, which is outside {}..={}", ty.integer(word), range.lo, range.hi);
            return Err(trap(ir, Fault::OutOfRange, id, point, what));
        }
        if let Some((output, point)) = output.zip(narrowed(point)) {
            self.outputs[output].set_word(&point, word);
        }
        self.counts[count].statistics.stores += 1;
        self.counts[count].points.insert(point.into());
        Ok(())
    }

    pub fn statistics(self) -> Statistics {
        let entry = |count: Count| {
            (count.name.to_string(), ArrayStatistics { points: count.points.len() as u64, ..count.statistics })
        };
        self.counts.into_iter().map(entry).collect()
    }
}
