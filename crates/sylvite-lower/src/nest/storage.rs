//! Allocations: their extents, folds and origins, and the assertions that directives make about them.

use super::Nester;
use super::site::Request;
use super::window::Ring;
use crate::bounds::{Coverage, Region, Span};
use crate::graph::FuncId;
use crate::program::host_call;
use crate::schedule::Given;
use crate::{HostSite, Template};
use sylvite_ir::{
    Allocation, ArrayId, Block, ExprId, Interval, Intervals, Ir, LoopKind, Memory, Range, Stmt, StorageDim, Type, VarId,
};
use sylvite_lang::schedule::Run;
use sylvite_runtime::{ElementType, Error, Result};

/// Storage whose users are being built. They decide how it folds, so it is allocated last.
pub(super) struct Stored {
    /// How many loops are outside it.
    pub depth: usize,
    /// Variables from this one on are bound inside it.
    first_inner_var: VarId,
    /// The axis that a window slides along, and how many of its coordinates are in use at once.
    window: Option<(usize, ExprId)>,
    folds: bool,
    /// The arrays that track its windows, with their first contents.
    pub states: Vec<(ArrayId, Vec<ExprId>)>,
    /// Whether it was allocated further in after all.
    taken: bool,
}

/// Storage that is allocated outside the place where its origin is set.
pub(super) struct Hoisted {
    pub depth: usize,
    first_inner_var: VarId,
    /// What each use needs.
    uses: Vec<Vec<StorageDim>>,
    /// For a ring buffer: the extent of one copy along the outermost axis, which is known only at the end.
    copy_extent: VarId,
}

impl Stored {
    /// Whether `e` keeps one value for as long as the storage lasts.
    pub fn is_invariant(&self, ir: &Ir, e: ExprId) -> bool {
        ir.free_vars(&[e]).into_iter().all(|var| var < self.first_inner_var)
    }
}

impl Nester<'_> {
    fn marker(&self, id: FuncId) -> VarId {
        self.ir.new_var(format!("{}.extent", self.graph.funcs[id].name), Type::INDEX, Range::new(0, 1i64 << 40))
    }

    pub(super) fn begin_storage(&mut self, id: FuncId) {
        let (depth, first_inner_var) = (self.open.len(), self.marker(id));
        self.stored.insert(
            id,
            Stored { depth, first_inner_var, window: None, folds: false, states: Vec::new(), taken: false },
        );
    }

    pub(super) fn begin_hoisting(&mut self, id: FuncId) {
        let copy_extent = self.marker(id);
        self.hoisted.insert(
            id,
            Hoisted { depth: self.open.len(), first_inner_var: copy_extent, uses: Vec::new(), copy_extent },
        );
    }

    /// Records that only `size` coordinates along `axis` are in use at once, and folds that axis if it pays.
    pub(super) fn fold(&mut self, request: &Request, id: FuncId, axis: usize, size: ExprId) {
        let (func, place) = (&self.graph.funcs[id], &self.placement.places[id]);
        let has_vectors = |id: FuncId| {
            self.graph.funcs[id].stages.iter().flat_map(|stage| &stage.loops.dims).any(|dim| dim.run == Run::Vectorized)
        };
        // A vector that wraps round is no longer one load.
        let splits_vectors = func.schedule.storage_order[0] == axis
            && (has_vectors(id) || request.running.iter().any(|r| has_vectors(r.stage.0)));
        let stored = self.stored.get_mut(&id).expect("a window has storage");
        stored.window = Some((axis, size));
        stored.folds = !place.repeated && !place.exposed && !splits_vectors && stored.is_invariant(self.ir, size);
    }

    /// Asserts what `fold_storage` and `bound_extent` say, at the place where a function is computed.
    pub(super) fn check_extents(&mut self, id: FuncId, coverage: &Coverage, block: &mut Block) -> Result<()> {
        let (ir, func) = (self.ir, &self.graph.funcs[id]);
        for (axis, schedule) in func.schedule.axes.iter().enumerate() {
            if let Some(fold) = &schedule.fold {
                let stored = &self.stored[&id];
                let in_use = stored
                    .window
                    .filter(|window| window.0 == axis)
                    .map_or(coverage.storage.spans[axis].extent(ir), |window| window.1);
                let nothing_slides = stored.depth == self.open.len() && !ir.proves_le(in_use, fold.value);
                if nothing_slides || self.placement.places[id].exposed {
                    let reason = if nothing_slides {
                        "all of it is in use at once"
                    } else {
                        "an external function needs it in one piece"
                    };
                    let by = ir.as_int(fold.value).map(|by| format!(" by {by}")).unwrap_or_default();
                    return Err(Error::new(format!(
                        "`{}` cannot be folded{by} along {}: {reason}",
                        func.name, func.axes[axis]
                    ))
                    .at(&fold.location)
                    .help("store it outside the loop that it is computed in, or drop `fold_storage`"));
                }
                self.assert_extent((id, axis), "fold_storage", coverage.storage.live, in_use, fold, block)?;
            }
            if let Some(Given { value: (None, extent), location }) =
                schedule.bound.clone().filter(|_| !func.schedule.is_staged_output)
            {
                let needed = coverage.computed().spans[axis].extent(ir);
                self.assert_extent(
                    (id, axis),
                    "bound_extent",
                    coverage.computed().live,
                    needed,
                    &Given { value: extent, location },
                    block,
                )?;
            }
        }
        Ok(())
    }

    fn assert_extent(
        &mut self,
        (id, axis): (FuncId, usize),
        directive: &str,
        live: ExprId,
        needed: ExprId,
        most: &Given<ExprId>,
        block: &mut Block,
    ) -> Result<()> {
        let (ir, func) = (self.ir, &self.graph.funcs[id]);
        let pieces = [
            &format!("`{}` needs ", func.name),
            &format!(" coordinates along {} at once, but `{directive}` allows ", func.axes[axis]),
            "",
        ];
        let template = Template::new(pieces, &most.location).help("raise the limit, or drop the directive");
        if let (Some(needed), Some(most)) = (ir.as_int(needed), ir.as_int(most.value))
            && needed > most
        {
            return Err(template.fill([needed.into(), most.into()]));
        }
        if !ir.proves_le(needed, most.value) {
            let failure =
                host_call(self.sites, HostSite::Fail(template, vec![ElementType::I64; 2]), vec![needed, most.value]);
            block.push(Stmt::when(ir.and(live, ir.lt(most.value, needed)), vec![failure]));
        }
        Ok(())
    }

    /// The axes of storage for `region`, innermost first.
    fn dims(
        &mut self,
        id: FuncId,
        region: &Region,
        fold: Option<(usize, ExprId)>,
        block: &mut Block,
    ) -> Result<Vec<StorageDim>> {
        let (ir, func) = (self.ir, &self.graph.funcs[id]);
        let mut dims = Vec::new();
        for &axis in &func.schedule.storage_order {
            let (schedule, whole) = (&func.schedule.axes[axis], region.spans[axis].extent(ir));
            let chosen = fold.filter(|&(folded, size)| folded == axis && !ir.proves_le(whole, size)).map(|fold| fold.1);
            let folded = schedule
                .fold
                .as_ref()
                .map(|given| given.value)
                .or(chosen.filter(|_| schedule.storage_extent.is_none()));
            let mut extent = folded.unwrap_or(whole);
            if let Some(given) = &schedule.storage_extent {
                self.assert_extent((id, axis), "bound_storage", region.live, extent, given, block)?;
                extent = folded.unwrap_or(given.value);
            } else if ir.as_word(extent).is_none() {
                // The spans of an empty region mean nothing.
                extent = ir.select(region.live, extent, ir.index(0));
            }
            self.report.folds += usize::from(folded.is_some());
            dims.push(StorageDim {
                axis,
                extent,
                folded: folded.is_some(),
                alignment: schedule.alignment.unwrap_or(1),
            });
        }
        Ok(dims)
    }

    fn allocations(&self, id: FuncId, arrays: &[ArrayId], dims: &[StorageDim]) -> Result<Vec<Stmt>> {
        let func = &self.graph.funcs[id];
        let asked = func.schedule.memory.as_ref();
        if let Some(given) = asked.filter(|given| given.value == Memory::Register)
            && dims.iter().fold(1i128, |size, dim| size.saturating_mul(self.ir.upper_bound(dim.extent).max(1)))
                > 1 << 16
        {
            return Err(Error::new(format!(
                "`{}` cannot be stored in registers: its size has no small constant bound",
                func.name
            ))
            .at(&given.location)
            .help("compute it inside a tile of constant size"));
        }
        // Memory that `undef` leaves unwritten must still hold some value, which the stack does not promise.
        let memory = if func.stages[0].skips.is_empty() {
            asked.map_or(Memory::Auto, |given| given.value)
        } else {
            Memory::Heap
        };
        Ok(arrays.iter().map(|&array| Stmt::Allocate(Allocation { array, dims: dims.to_vec(), memory })).collect())
    }

    /// Allocates `region` with no folding but what the schedule asks for.
    pub(super) fn allocate_here(
        &mut self,
        id: FuncId,
        arrays: &[ArrayId],
        region: &Region,
        before: &mut Block,
        after: &mut Block,
    ) -> Result<()> {
        let func = &self.graph.funcs[id];
        if let Some(given) = func.schedule.axes.iter().find_map(|axis| axis.fold.as_ref()) {
            return Err(Error::new(format!("`{}` is inlined, so `fold_storage` has nothing to apply to", func.name))
                .at(&given.location));
        }
        let dims = self.dims(id, region, None, before)?;
        before.extend(self.allocations(id, arrays, &dims)?);
        before.extend(origins(arrays, region));
        after.extend(arrays.iter().map(|&array| Stmt::Free(array)));
        Ok(())
    }

    /// Allocates a function whose users have all been built. `early` says that this is inside its store level.
    pub(super) fn end_storage(
        &mut self,
        id: FuncId,
        region: &Region,
        early: bool,
        before: &mut Block,
        after: &mut Block,
    ) -> Result<()> {
        let (ir, arrays) = (self.ir, &self.graph.funcs[id].arrays);
        let stored = self.stored.get_mut(&id).expect("storage was begun");
        let (fold, states) = (stored.window.filter(|_| stored.folds), std::mem::take(&mut stored.states));
        let taken = std::mem::replace(&mut stored.taken, early);
        if !early {
            self.stored.remove(&id);
            if taken {
                return Ok(());
            }
        }
        let dims = self.dims(id, region, fold, before)?;
        if self.hoisted.contains_key(&id) {
            self.use_hoisted(id, dims)?;
        } else {
            before.extend(self.allocations(id, arrays, &dims)?);
            after.extend(arrays.iter().map(|&array| Stmt::Free(array)));
        }
        before.extend(origins(arrays, region));
        for (state, contents) in states {
            before.extend(cells(ir, state, &contents));
            after.push(Stmt::Free(state));
        }
        Ok(())
    }

    fn use_hoisted(&mut self, id: FuncId, dims: Vec<StorageDim>) -> Result<()> {
        let (func, hoisted) = (&self.graph.funcs[id], self.hoisted.get_mut(&id).expect("hoisting was begun"));
        hoisted.uses.push(dims);
        match self.open[hoisted.depth..]
            .iter()
            .find(|open| matches!(open.kind, LoopKind::Parallel | LoopKind::Vectorized(_)))
        {
            None => Ok(()),
            Some(open) => Err(Error::new(format!(
                "`{}` cannot be hoisted out of the loop `{}`: its iterations would race",
                func.name,
                self.ir.var_info(open.var).name
            ))
            .at(func.schedule.hoist.as_ref().map_or(&func.location, |given| &given.location))
            .help("hoist it to that loop or one inside it")),
        }
    }

    /// Gives this iteration and the next their own copies in a ring buffer.
    pub(super) fn place_in_ring(
        &mut self,
        id: FuncId,
        ring: &Ring,
        producer: &mut Block,
        consumer: &mut Block,
    ) -> Result<()> {
        let (ir, func) = (self.ir, &self.graph.funcs[id]);
        let given = func.schedule.ring.as_ref().expect("it has a ring buffer");
        let (Some(&outermost), true) = (
            func.schedule.storage_order.last(),
            given.value > 1 && func.schedule.axes.iter().all(|axis| axis.fold.is_none()),
        ) else {
            return Err(Error::new(format!(
                "a ring buffer for `{}` needs an axis, no folding, and at least 2 copies",
                func.name
            ))
            .at(&given.location));
        };
        self.stored.remove(&id);
        let mut checks = Block::new();
        let dims = self.dims(id, &ring.next, None, &mut checks)?;
        producer.splice(0..0, checks);
        self.use_hoisted(id, dims)?;
        let in_copy = |region: &Region, iteration: ExprId| {
            let skipped = ir.mul(ir.rem(iteration, ir.index(given.value)), ir.var(self.hoisted[&id].copy_extent));
            let mut region = region.clone();
            region.spans[outermost].lo = ir.sub(region.spans[outermost].lo, skipped);
            origins(&func.arrays, &region)
        };
        producer.splice(0..0, in_copy(&ring.next, ir.offset(ring.iteration, 1)));
        consumer.extend(in_copy(&ring.now, ring.iteration));
        Ok(())
    }

    /// Allocates enough for every use in `body`, which is never more than all of `region`.
    pub(super) fn end_hoisting(&mut self, id: FuncId, region: &Region, body: Block) -> Result<Block> {
        let (ir, func) = (self.ir, &self.graph.funcs[id]);
        let hoisted = self.hoisted.remove(&id).expect("hoisting was begun");
        let widest = |a: Vec<StorageDim>, b: Vec<StorageDim>| {
            a.iter().zip(b).map(|(a, b)| StorageDim { extent: ir.max(a.extent, b.extent), ..b }).collect()
        };
        let Some(mut dims) = hoisted.uses.into_iter().reduce(widest) else { return Ok(body) };
        for dim in &mut dims {
            let most = self.greatest(dim.extent, hoisted.first_inner_var);
            let fixed = dim.folded || func.schedule.axes[dim.axis].storage_extent.is_some();
            dim.extent = ir.max(
                if fixed {
                    most
                } else {
                    ir.min(most, ir.select(region.live, region.spans[dim.axis].extent(ir), ir.index(0)))
                },
                ir.index(0),
            );
        }
        let mut block = Block::new();
        if let (Some(ring), Some(outermost)) = (&func.schedule.ring, dims.last_mut()) {
            block.push(Stmt::Let { var: hoisted.copy_extent, value: outermost.extent });
            outermost.extent = ir.mul(outermost.extent, ir.index(ring.value));
        }
        block.extend(self.allocations(id, &func.arrays, &dims)?);
        Ok(block.into_iter().chain(body).chain(func.arrays.iter().map(|&array| Stmt::Free(array))).collect())
    }

    /// A limit on `e` that uses no variable from `first_inner_var` on.
    fn greatest(&self, mut e: ExprId, first_inner_var: VarId) -> ExprId {
        let ir = self.ir;
        let constant = ir.index(ir.upper_bound(e).clamp(0, 1 << 40) as i64);
        // The limits of a loop use only variables that were made before its own.
        while let Some(var) = ir.free_vars(&[e]).into_iter().filter(|&var| var >= first_inner_var).max() {
            let info = ir.var_info(var);
            let range = self
                .loop_ranges
                .get(&var)
                .map_or(Interval::within(ir, info.ty, info.range), |&(lo, hi)| Interval::between(ir, info.ty, lo, hi));
            e = Intervals::new(ir, |other| (other == var).then_some(range)).of(e).ends.map_or(constant, |ends| ends.1);
        }
        ir.min(e, constant)
    }

    /// `body`, with a small array that starts with `contents`.
    pub(super) fn with_cells(&self, array: ArrayId, contents: &[ExprId], body: Block) -> Block {
        cells(self.ir, array, contents).into_iter().chain(body).chain([Stmt::Free(array)]).collect()
    }
}

fn origins(arrays: &[ArrayId], region: &Region) -> Vec<Stmt> {
    arrays
        .iter()
        .map(|&array| Stmt::Place { array, mins: region.spans.iter().map(|span: &Span| span.lo).collect() })
        .collect()
}

fn cells(ir: &Ir, array: ArrayId, contents: &[ExprId]) -> Block {
    let dims = vec![StorageDim { axis: 0, extent: ir.index(contents.len() as i64), folded: false, alignment: 1 }];
    let place = Stmt::Place { array, mins: [ir.index(0)][..].into() };
    let stores =
        contents.iter().enumerate().map(|(position, &value)| Stmt::store(array, &[ir.index(position as i64)], value));
    [Stmt::Allocate(Allocation { array, dims, memory: Memory::Stack }), place].into_iter().chain(stores).collect()
}
