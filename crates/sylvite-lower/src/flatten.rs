//! Lays arrays out in memory, and turns coordinates into one index.

use crate::Program;
use rustc_hash::{FxHashMap, FxHashSet};
use sylvite_ir::{Allocation, Args, ArrayId, Block, ExprId, ExprMap, Flags, Ir, Stmt, StorageDim, Type};
use sylvite_runtime::Result;

/// Storage whose extents have constant bounds takes those bounds, up to this many bytes, so that its strides are
/// constants too.
const LARGEST_FIXED_SIZE: i128 = 1 << 20;

/// Rows at least this long start on a cache line.
const CACHE_LINE: i64 = 64;

/// Rows that are a multiple of this far apart compete for the same few cache sets.
const CRITICAL_STRIDE: i64 = 1024;

/// No allocation of more elements succeeds, and none of fewer overflows in bytes.
const TOO_MANY_ELEMENTS: i64 = 1 << 56;

#[derive(Clone, Copy)]
struct Axis {
    min: ExprId,
    stride: ExprId,
    fold: Option<ExprId>,
}

pub(crate) fn flatten(program: &mut Program) -> Result<()> {
    let mut layouts = FxHashMap::default();
    for decl in program.signature.buffers() {
        let axis = |axis: &sylvite_lang::Axis| Axis {
            min: program.shape(axis.min),
            stride: program.shape(axis.stride),
            fold: None,
        };
        layouts.insert(decl.array, decl.axes.iter().map(axis).collect());
    }
    Flattener { ir: &program.ir, compact: &program.compact, layouts, done: ExprMap::default() }
        .block(&mut program.body);
    Ok(())
}

struct Flattener<'a> {
    ir: &'a Ir,
    compact: &'a FxHashSet<ArrayId>,
    layouts: FxHashMap<ArrayId, Vec<Axis>>,
    /// Valid until a layout changes.
    done: ExprMap<ExprId>,
}

impl Flattener<'_> {
    fn block(&mut self, block: &mut Block) {
        let mut replaced = Vec::new();
        block.retain_mut(|stmt| {
            stmt.exprs_mut().into_iter().for_each(|e| *e = self.expr(*e));
            stmt.blocks_mut().for_each(|inner| self.block(inner));
            match stmt {
                Stmt::Store(store) => {
                    store.at = Args::from_slice(&[index(self.ir, &self.layouts[&store.array], &store.at)])
                }
                Stmt::Allocate(allocation) => self.allocate(allocation),
                Stmt::Place { array, mins } => {
                    let layout = self.layouts.get_mut(array).expect("an array is allocated before it is placed");
                    replaced.push((*array, layout.clone()));
                    layout.iter_mut().zip(mins).for_each(|(axis, min)| axis.min = *min);
                    self.done = ExprMap::default();
                    return false;
                }
                _ => {}
            }
            true
        });
        if !replaced.is_empty() {
            self.layouts.extend(replaced.into_iter().rev());
            self.done = ExprMap::default();
        }
    }

    fn expr(&mut self, root: ExprId) -> ExprId {
        let (ir, layouts) = (self.ir, &self.layouts);
        ir.map(
            root,
            &mut self.done,
            |e| ir.has(e, Flags::LOAD),
            |e, at| Some(ir.raw(ir.op(e), ir.ty(e), &[index(ir, &layouts[&ir.op(e).array()?], at)])),
        )
    }

    fn allocate(&mut self, allocation: &mut Allocation) {
        let (ir, bytes) = (self.ir, self.ir.array_info(allocation.array).ty.bytes() as i64);
        let bounds: Vec<_> = allocation.dims.iter().map(|dim| ir.upper_bound(dim.extent).max(0)).collect();
        let fixed = bounds.iter().fold(i128::from(bytes), |size, &bound| size.saturating_mul(bound.max(1)))
            <= LARGEST_FIXED_SIZE;
        let mut layout = vec![Axis { min: ir.index(0), stride: ir.index(1), fold: None }; allocation.dims.len()];
        let (mut size, mut estimate) = (ir.index(1), ir.term(ir.float(Type::F64, 1.0)));
        for (position, (dim, bound)) in allocation.dims.iter().zip(bounds).enumerate() {
            // The check that an array is compact knows only its real extents.
            let short = bound <= 16 && !self.compact.contains(&allocation.array);
            let mut extent = if fixed || short { ir.index(bound as i64) } else { ir.max(dim.extent, ir.index(0)) };
            let round_up = |extent, multiple| ir.mul(ir.div_ceil(extent, ir.index(multiple)), ir.index(multiple));
            let long_rows = position == 0 && allocation.dims.len() > 1 && bound >= i128::from(2 * CACHE_LINE / bytes);
            if long_rows && dim.alignment == 1 {
                extent = round_up(extent, CACHE_LINE / bytes);
                let critical = ir.eq(ir.rem(extent, ir.index(CRITICAL_STRIDE / bytes)), ir.index(0));
                extent = ir.add(extent, ir.select(critical, ir.index(CACHE_LINE / bytes), ir.index(0)));
            }
            extent = round_up(extent, dim.alignment);
            layout[dim.axis] = Axis { min: ir.index(0), stride: size, fold: dim.folded.then_some(dim.extent) };
            (size, estimate) = (ir.mul(size, extent), estimate * ir.term(extent).cast(Type::F64));
        }
        if ir.range(size).hi > TOO_MANY_ELEMENTS.into() || allocation.dims.len() > 1 && ir.as_word(size).is_some() {
            size = ir.select(estimate.lt(TOO_MANY_ELEMENTS as f64).id, size, ir.index(TOO_MANY_ELEMENTS));
        }
        allocation.dims = vec![StorageDim { axis: 0, extent: size, folded: false, alignment: 1 }];
        self.layouts.insert(allocation.array, layout);
    }
}

fn index(ir: &Ir, layout: &[Axis], at: &[ExprId]) -> ExprId {
    layout.iter().zip(at).fold(ir.index(0), |index, (axis, &at)| {
        let steps = ir.sub(at, axis.min);
        ir.add(index, ir.mul(axis.fold.map_or(steps, |fold| ir.rem(steps, fold)), axis.stride))
    })
}
