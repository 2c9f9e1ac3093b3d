//! The overlap tests, against brute force.

use std::collections::HashSet;
use sylvite_runtime::{Buffer, Dim, ElementType, Result, View, overlaps, overlaps_itself};

fn random_view<'a>(random: &mut fastrand::Rng, memory: &'a [u64; 4096]) -> View<'a> {
    let element = [ElementType::U8, ElementType::U8, ElementType::U16, ElementType::F64][random.usize(..4)];
    let dims: Vec<Dim> = (0..random.usize(..5))
        .map(|_| Dim { min: random.i32(-3..3), extent: random.i32(0..6), stride: random.i64(-40..40) })
        .collect();
    let origin = memory.as_ptr().cast::<u8>().wrapping_add(16384 + random.usize(..30) * element.bytes());
    // SAFETY: the view reaches at most (4 * 4 * 40 + 30) * 8 bytes from the middle of the memory.
    unsafe { View::from_raw(origin, element, &dims) }.unwrap()
}

fn bytes(view: &View) -> Vec<i64> {
    let size = view.element().bytes() as i64;
    let offset = |point: &[i32]| -> i64 {
        view.dims().iter().zip(point).map(|(dim, at)| i64::from(at - dim.min) * dim.stride).sum()
    };
    let starts = view.points().map(|point| view.data().addr() as i64 + offset(&point) * size);
    starts.flat_map(|start| start..start + size).collect()
}

#[test]
fn overlap_agrees_with_brute_force() {
    let (mut random, memory) = (fastrand::Rng::with_seed(2), [0; 4096]);
    let (mut shared, mut repeated) = (0, 0);
    for _ in 0..50_000 {
        let (a, b) = (random_view(&mut random, &memory), random_view(&mut random, &memory));
        let distinct: HashSet<i64> = bytes(&a).into_iter().collect();
        assert_eq!(overlaps(&a, &b), bytes(&b).iter().any(|byte| distinct.contains(byte)), "{a:?} {b:?}");
        assert_eq!(overlaps_itself(&a), distinct.len() < bytes(&a).len(), "{a:?}");
        shared += u32::from(overlaps(&a, &b));
        repeated += u32::from(overlaps_itself(&a));
    }
    assert!(shared > 2000 && repeated > 2000, "the cases are too easy: {shared}, {repeated}");
}

#[test]
fn parts_of_a_large_image_are_told_apart() -> Result<()> {
    let (width, height) = (6000, 4000);
    let image = Buffer::with_order(ElementType::U8, &[width, height, 3], &[2, 0, 1])?;
    assert!(!overlaps(&image.view().slice(2, 0)?, &image.view().slice(2, 1)?));
    assert!(!overlaps(&image.view().crop(0, 0, 3000)?, &image.view().crop(0, 3000, 3000)?.flip(1)?));
    assert!(overlaps(&image.view().crop(0, 0, 3001)?, &image.view().crop(0, 3000, 3000)?.flip(1)?));
    assert!(!overlaps_itself(&image.view()));

    let rows = |first: usize, step: i32| {
        let row = Dim { min: 0, extent: 3 * width, stride: 1 };
        let down = Dim { min: 0, extent: height / step, stride: i64::from(step * row.extent) };
        View::from_slice(image.as_slice::<u8>()?, first * row.extent as usize, &[row, down])
    };
    assert!(!overlaps(&rows(0, 2)?, &rows(1, 2)?));
    assert!(!overlaps(&rows(0, 4)?, &rows(1, 6)?));
    assert!(overlaps(&rows(0, 2)?, &rows(1, 3)?));
    Ok(())
}
