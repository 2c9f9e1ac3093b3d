//! Buffers, views and their adaptors.

use sylvite_runtime::{AsView, AsViewMut, Buffer, Dim, ElementType, Result, View, ViewMut};

fn ramp() -> Buffer {
    Buffer::from_fn::<i32>(&[3, 2], |point| point[0] + 10 * point[1]).unwrap()
}

fn dim(extent: i32, stride: i64) -> Dim {
    Dim { min: 0, extent, stride }
}

#[test]
fn buffers_are_zeroed_and_aligned() -> Result<()> {
    for extents in [&[][..], &[0, 5], &[7, 3], &[1100, 1000]] {
        let buffer = Buffer::zeros(ElementType::U16, extents)?;
        assert_eq!(buffer.to_vec::<u16>()?, vec![0; extents.iter().product::<i32>() as usize]);
        assert_eq!(buffer.view().data().addr() % 64, 0);
        assert_eq!(buffer.clone().view().data().addr() % 64, 0);
    }
    Ok(())
}

#[test]
fn impossible_buffers_are_errors() {
    for extents in [&[i32::MAX; 2][..], &[i32::MAX; 5], &[1 << 20, 1 << 23]] {
        assert!(Buffer::zeros(ElementType::U8, extents).unwrap_err().message().starts_with("out of memory"));
    }
    assert!(Buffer::zeros(ElementType::U8, &[i32::MAX, i32::MAX, i32::MAX, 0]).is_ok());
    assert!(Buffer::zeros(ElementType::U8, &[-1]).is_err());
    assert!(Buffer::with_order(ElementType::U8, &[1, 1], &[0, 0]).is_err());
    assert!(Buffer::from_vec(&[2, 2], vec![1_u8; 3]).is_err());
    assert!(ramp().with_mins(&[i32::MAX, 0]).is_err());
    assert!(ramp().with_mins(&[0]).is_err());
    assert!(Buffer::zeros(ElementType::Bool, &[1]).unwrap().as_mut_bytes().is_err());
    assert!(ramp().to_vec::<u32>().is_err());
}

#[test]
fn layout_does_not_change_values() -> Result<()> {
    let planar = Buffer::from_vec(&[2, 1, 3], vec![1_u8, 2, 3, 4, 5, 6])?.with_mins(&[-1, 4, 0])?;
    let mut interleaved = Buffer::with_order(ElementType::U8, &[2, 1, 3], &[2, 0, 1])?.with_mins(&[-1, 4, 0])?;
    interleaved.view_mut().copy_from(&planar.view())?;
    assert_eq!(interleaved.as_slice::<u8>()?, [1, 3, 5, 2, 4, 6]);
    assert_eq!(interleaved.clone().to_vec::<u8>()?, [1, 2, 3, 4, 5, 6]);
    assert_eq!(interleaved.get::<u8>(&[0, 4, 1]), Some(4));
    assert_eq!(interleaved.get::<u8>(&[1, 4, 1]), None);
    Ok(())
}

#[test]
fn adaptors_move_the_right_elements() -> Result<()> {
    let ramp = ramp();
    assert_eq!(ramp.view().crop(0, 1, 2)?.to_vec::<i32>()?, [1, 2, 11, 12]);
    assert_eq!(ramp.view().crop(0, 1, 2)?.get(&[1, 1]), Some(11));
    assert_eq!(ramp.view().translate(1, -5)?.get(&[2, -4]), Some(12));
    assert_eq!(ramp.view().permute(&[1, 0])?.to_vec::<i32>()?, [0, 10, 1, 11, 2, 12]);
    assert_eq!(ramp.view().flip(1)?.to_vec::<i32>()?, [10, 11, 12, 0, 1, 2]);
    assert_eq!(ramp.view().slice(0, 2)?.to_vec::<i32>()?, [2, 12]);
    assert_eq!(ramp.view().embed(1, 7)?.get(&[2, 7, 1]), Some(12));
    assert!(ramp.view().crop(0, 99, 0)?.is_empty());
    Ok(())
}

#[test]
fn adaptors_refuse_to_leave_the_view() {
    let ramp = ramp();
    assert_eq!(ramp.view().crop(0, 1, 3).unwrap_err().message(), "axis 0 covers 0..=2, which does not include 1..=3");
    assert!(ramp.view().crop(0, -1, 2).is_err());
    assert!(ramp.view().crop(0, 0, -1).is_err());
    assert!(ramp.view().translate(0, i32::MAX).is_err());
    assert!(ramp.view().permute(&[1, 1]).is_err());
    assert!(ramp.view().embed(3, 0).is_err());
    assert!(ramp.view().flip(2).is_err());
    assert!(ramp.view().slice(1, 2).is_err());
    assert!(ramp.view().crop(0, 0, 0).unwrap().slice(0, 0).is_err());
}

#[test]
fn slices_are_bounds_checked() -> Result<()> {
    let mut elements = [0_u16, 1, 2, 3, 4, 5];
    assert_eq!(View::from_slice(&elements, 5, &[dim(3, -2)])?.to_vec::<u16>()?, [5, 3, 1]);
    assert!(View::from_slice(&elements, 3, &[dim(3, -2)]).is_err());
    assert!(View::from_slice(&elements, 6, &[]).is_err());
    assert!(View::from_slice(&elements, 0, &[dim(3, i64::MIN), dim(3, i64::MAX)]).is_err());
    assert!(ViewMut::from_slice(&mut elements, 0, &[dim(4, 2)]).is_err());
    assert!(ViewMut::from_slice(&mut elements, 99, &[dim(0, 1), dim(9, i64::MAX)]).is_ok());
    Ok(())
}

#[test]
fn copies_go_by_coordinates() -> Result<()> {
    let mut target = Buffer::zeros(ElementType::I32, &[4, 2])?;
    let mut whole = target.view_mut();
    whole.reborrow().crop(0, 1, 2)?.copy_from(&ramp().view())?;
    assert!(whole.copy_from(&ramp().view()).is_err());
    assert!(whole.copy_from(&[1.0_f32].as_view()?).is_err());
    assert_eq!(target.to_vec::<i32>()?, [0, 1, 2, 0, 0, 11, 12, 0]);
    Ok(())
}

#[test]
fn copies_work_between_random_layouts() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let extents: Vec<i32> = (0..random.usize(1..5)).map(|_| random.i32(0..10)).collect();
        let mut order = Vec::from_iter(0..extents.len());
        random.shuffle(&mut order);
        let source = Buffer::from_fn(&extents, |_| random.u16(..))?;
        let source = if random.bool() { source.view() } else { source.view().flip(order[0])? };
        let mut target = Buffer::with_order(ElementType::U16, &extents, &order)?;
        target.view_mut().copy_from(&source)?;
        assert!(source.points().all(|point| target.view().word(&point) == source.word(&point)));
    }
    Ok(())
}

#[test]
fn sequences_have_one_axis() -> Result<()> {
    let mut vector = vec![0_u8; 2];
    vector.as_view_mut()?.copy_from(&[7_u8, 8, 9].as_view()?)?;
    assert_eq!(vector[..].as_view()?.dims(), [dim(2, 1)]);
    assert_eq!(vector, [7, 8]);
    Ok(())
}

#[cfg(feature = "ndarray")]
#[test]
fn x_is_the_last_axis_of_an_ndarray() -> Result<()> {
    let array = ndarray::array![[0, 1, 2], [10, 11, 12]];
    assert_eq!(array.as_view()?.get(&[2, 1]), Some(12));
    assert_eq!(array.slice(ndarray::s![..;-1, ..;2]).as_view()?.to_vec::<i32>()?, [10, 12, 0, 2]);

    let original = ndarray::ArcArray::<i32, _>::zeros((4, 9));
    let mut shared = original.clone().slice_move(ndarray::s![..;2, ..;3]);
    shared.as_view_mut()?.copy_from(&ramp().view())?;
    assert_eq!((shared.to_owned(), original.sum()), (array, 0));
    Ok(())
}

#[cfg(feature = "image")]
#[test]
fn images_have_a_channel_axis_unless_grey() -> Result<()> {
    let mut colour = image::RgbImage::new(4, 2);
    colour.as_view_mut()?.set_word(&[3, 1, 2], 9);
    assert_eq!(colour[(3, 1)].0, [0, 0, 9]);
    assert_eq!(image::GrayImage::new(4, 2).as_view()?.dims(), [dim(4, 1), dim(2, 4)]);
    Ok(())
}
