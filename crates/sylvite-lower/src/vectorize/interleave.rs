//! Turns stores with a small stride into whole vectors: the channels of a pixel together, or one alone under a mask.

use super::{shuffle, small_stride};
use crate::Program;
use sylvite_ir::{Block, ExprId, Ir, Stmt, Target, VectorStore};
use sylvite_runtime::Result;

pub(crate) fn interleave(program: &mut Program) -> Result<()> {
    rewrite(&program.ir, program.variant.target, &mut program.body);
    Ok(())
}

/// A store whose lanes are a small constant apart, and that constant.
fn strided<'a>(ir: &Ir, stmt: &'a Stmt) -> Option<(&'a VectorStore, usize)> {
    let Stmt::StoreVector(store) = stmt else { return None };
    Some((store, small_stride(ir, store.offsets?)? as usize))
}

fn rewrite(ir: &Ir, target: Target, block: &mut Block) {
    let mut old = std::mem::take(block);
    old.iter_mut().flat_map(Stmt::blocks_mut).for_each(|inner| rewrite(ir, target, inner));
    let mut rest = old.into_iter();
    while let Some(stmt) = rest.as_slice().first() {
        let taken = match strided(ir, stmt) {
            Some((_, stride)) if let Some(channels) = channels(ir, rest.as_slice(), stride) => {
                block.extend(whole_vectors(
                    ir,
                    channels[0],
                    &channels.iter().map(|store| store.value).collect::<Vec<_>>(),
                    stride,
                ));
                stride
            }
            Some((store, stride)) if target.has_avx512() => {
                block.extend(whole_vectors(ir, store, &[store.value], stride));
                1
            }
            _ => {
                block.extend(rest.next());
                continue;
            }
        };
        rest.nth(taken - 1);
    }
}

/// The first `stride` statements in order of address, if together they fill consecutive elements.
fn channels<'a>(ir: &Ir, block: &'a [Stmt], stride: usize) -> Option<Vec<&'a VectorStore>> {
    let alike = |stmt: &'a Stmt| {
        let (first, store) = (strided(ir, &block[0])?.0, strided(ir, stmt)?.0);
        let same = (first.array, first.offsets, first.mask) == (store.array, store.offsets, store.mask);
        Some((ir.as_int(ir.sub(store.base, first.base)).filter(|_| same)?, store))
    };
    let mut stores = block.get(..stride)?.iter().map(alike).collect::<Option<Vec<_>>>()?;
    stores.sort_by_key(|store| store.0);
    let adjacent = stores.windows(2).all(|pair| pair[0].0 + 1 == pair[1].0);
    // A later value could read what an earlier store wrote.
    let independent = stores.iter().all(|store| !reads_own_array(ir, store.1));
    (adjacent && independent).then(|| stores.into_iter().map(|store| store.1).collect())
}

fn reads_own_array(ir: &Ir, store: &VectorStore) -> bool {
    ir.loads(&[store.value, store.mask.unwrap_or(store.base)])
        .iter()
        .any(|&load| ir.op(load).array() == Some(store.array))
}

/// Stores `values`, which are the first channels of pixels that are `stride` apart.
fn whole_vectors(ir: &Ir, store: &VectorStore, values: &[ExprId], stride: usize) -> Block {
    let (ty, mut block) = (ir.ty(store.value), Block::new());
    let (count, mut values) = (usize::from(ty.lanes), values.to_vec());
    // One store becomes several, and each must see the value from before the first.
    if reads_own_array(ir, store) {
        let var = ir.new_var("channel", ty, ir.range(store.value));
        block.push(Stmt::Let { var, value: std::mem::replace(&mut values[0], ir.var(var)) });
    }
    for start in (0..stride).map(|part| part * count) {
        let source = |lane: usize| ((start + lane) % stride, (start + lane) / stride);
        let first = shuffle(ir, values[0], values[0], (0..count).map(|lane| source(lane).1));
        let value = values.iter().enumerate().skip(1).fold(first, |so_far, (channel, &value)| {
            shuffle(
                ir,
                so_far,
                value,
                (0..count).map(|lane| if source(lane).0 == channel { count + source(lane).1 } else { lane }),
            )
        });
        let mask = (store.mask.is_some() || values.len() < stride).then(|| {
            let (active, idle) = (store.mask.unwrap_or(ir.number(ty.mask(), 1)), ir.number(ty.mask(), 0));
            shuffle(
                ir,
                active,
                idle,
                (0..count).map(|lane| if source(lane).0 < values.len() { source(lane).1 } else { count }),
            )
        });
        block.push(Stmt::StoreVector(VectorStore {
            base: ir.offset(store.base, start as i64),
            offsets: None,
            value,
            mask,
            ..*store
        }));
    }
    block
}
