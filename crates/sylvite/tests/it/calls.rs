//! Calling a kernel: layouts, several outputs, threads, cancelling and bounds queries.

use crate::support::{array, assert_mentions, blank, grid, noise, parse, realize};
use std::sync::atomic::AtomicU32;
use sylvite::{Arg, Buffer, Dim, ElementType, Extent, Hooks, View, ViewMut};

const SHIFTED: &str =
    "input a: u16[x, y]\noutput out(x, y) = a(x + 1, y) - a(x, y + 1)\nschedule { out.vectorize(x, 16).parallel(y) }";

#[test]
fn any_strides_and_origins_work() {
    let (pipeline, whole) = (parse(SHIFTED), noise(blank(ElementType::U16, &[45, 45, 3], true), 5));
    let channel = || whole.view().slice(2, 1).unwrap();
    let moved = channel().translate(0, -3).unwrap();
    for view in
        [channel(), channel().flip(0).unwrap(), channel().flip(1).unwrap(), channel().permute(&[1, 0]).unwrap(), moved]
    {
        let at = |x, y| view.get::<u16>(&[x, y]).unwrap();
        assert_eq!(
            realize::<u16>(&pipeline, &[Arg::Buffer(view.clone())], &[37, 5]),
            grid(37, 5, |x, y| at(x + 1, y).wrapping_sub(at(x, y + 1)))
        );
    }
}

#[test]
fn sizes_share_their_code() {
    let kernel = parse(SHIFTED).compile().unwrap();
    for side in 1..200 {
        kernel
            .run((&blank(ElementType::U16, &[side + 1, 9], false),), &mut blank(ElementType::U16, &[side, 8], false))
            .unwrap();
    }
    assert_eq!(kernel.compilations(), 3);
}

#[test]
fn values_of_a_parameter_that_sizes_a_reduction_share_their_code() {
    let kernel = parse("param n: i32\ndomain r = (0, n)\noutput out(x) = sum(r.x + x)").compile().unwrap();
    for n in 1..200 {
        let mut out = [0; 8];
        kernel.run((n,), &mut out).unwrap();
        assert_eq!(out[1], n * (n + 1) / 2);
    }
    assert_eq!(kernel.compilations(), 3);
}

#[test]
fn ndarray_and_image_types_are_taken_as_they_are() {
    let kernel = parse("input a: u8[x, y, c]\noutput out(x, y) = a(x, y, 2) + u8(y)").compile().unwrap();
    let (photo, mut out) =
        (image::RgbImage::from_fn(3, 2, |x, _| image::Rgb([0, 0, 10 * x as u8])), ndarray::Array2::<u8>::zeros((2, 3)));
    kernel.run((&photo,), &mut out).unwrap();
    assert_eq!(out, ndarray::arr2(&[[0, 10, 20], [1, 11, 21]]));
}

#[test]
fn an_output_may_not_share_elements() {
    let (kernel, mut values) =
        (parse("input a: i32[x]\noutput out(x) = a(x) + 1").compile().unwrap(), [1, 0, 2, 0, 3, 0, 4, 0]);
    let (data, every_other) = (values.as_mut_ptr(), [Dim { min: 0, extent: 3, stride: 2 }]);
    let call = |offset: usize, dims: &[Dim]| {
        // SAFETY: both views are inside `values`, and the kernel refuses to write if they share an element.
        let (input, output) = unsafe {
            (
                View::from_raw(data.cast(), ElementType::I32, &every_other),
                ViewMut::from_raw(data.add(offset).cast(), ElementType::I32, dims),
            )
        };
        kernel.run((input.unwrap(),), output.unwrap())
    };
    assert_mentions(&call(2, &every_other).unwrap_err(), &["the output `out` shares memory with `a`"]);
    assert_mentions(&call(1, &[Dim { stride: 0, ..every_other[0] }]).unwrap_err(), &["shares memory with itself"]);
    call(1, &every_other).unwrap();
    assert_eq!(values, [1, 2, 2, 3, 3, 4, 4, 0]);
}

#[test]
fn outputs_can_have_any_sizes_and_use_each_other() {
    let kernel = parse("output f(x) = (x, x * x)\noutput g(x) = f(x + 2)[1] - f(x)[0]").compile().unwrap();
    for (f_size, g_size) in [(8, 3), (2, 5), (0, 2), (3, 0)] {
        let (mut plain, mut square, mut g) = (vec![0; f_size], vec![0; f_size], vec![0; g_size]);
        kernel.run((), (&mut plain, &mut square, &mut g)).unwrap();
        assert_eq!((plain, square), (grid(f_size as i32, 1, |x, _| x), grid(f_size as i32, 1, |x, _| x * x)));
        assert_eq!(g, grid(g_size as i32, 1, |x, _| (x + 2) * (x + 2) - x));
    }
}

#[test]
fn arithmetic_under_a_clamp_may_wrap() {
    let pipeline =
        parse("input a: i32[x]\nparam n: i32\noutput out(x) = a(clamp(x + n, 0, 2))\nschedule { out.vectorize(x, 4) }");
    let values = Buffer::from_vec(&[3], vec![10, 20, 30]).unwrap();
    assert_eq!(
        realize::<i32>(&pipeline, &[array(&values), Arg::Scalar((i32::MAX - 1).into())], &[4]),
        [30, 30, 10, 10]
    );
}

#[test]
fn one_kernel_serves_many_threads() {
    let kernel = parse("param n: i32\nf(x, y) = x * n + y\noutput out(x, y) = f(x, y) + f(x, y + 1)\nschedule {\nout.parallel(y)\nf.compute_root()\n}").compile().unwrap();
    std::thread::scope(|scope| {
        for n in 0..8 {
            let (kernel, mut out) = (&kernel, blank(ElementType::I32, &[50 + n, 20], false));
            scope.spawn(move || {
                (0..50).for_each(|_| kernel.run((n,), &mut out).unwrap());
                assert_eq!(out.to_vec::<i32>().unwrap(), grid(50 + n, 20, |x, y| 2 * (x * n + y) + 1));
            });
        }
    });
}

#[test]
fn a_cancelled_call_stops() {
    let (kernel, mut out) =
        (parse("output out(x, y) = 1").compile().unwrap(), blank(ElementType::I32, &[100, 100], false));
    let error =
        kernel.call(&[], &mut [out.view_mut()], &Hooks { cancel: &AtomicU32::new(1), ..Hooks::default() }).unwrap_err();
    assert!(error.is_cancelled());
    assert_eq!(out.get::<i32>(&[99, 99]), Some(0));
}

#[test]
fn storage_that_cannot_be_had_is_an_error() {
    let kernel = parse(
        "f(x, y, c) = x\noutput out(x) = f(x * 100000000, x * 100000000, x * 100000000)\nschedule { f.compute_root() }",
    )
    .compile()
    .unwrap();
    assert_mentions(&kernel.run((), &mut [0; 20]).unwrap_err(), &["out of memory"]);
    let vast = "f.compute_root().bound_storage(x, 1073741824).bound_storage(y, 1073741824)";
    let kernel =
        parse(&format!("f(x, y, c) = x\noutput out(x) = f(x, x, x)\nschedule {{ {vast} }}")).compile().unwrap();
    assert_mentions(&kernel.run((), &mut [0; 20]).unwrap_err(), &["out of memory"]);
}

#[test]
fn a_periodic_boundary_needs_only_what_is_read_inside_it() {
    let queries =
        parse("input a: u8[x]\nedge = mirror_image(a)\noutput out(x) = edge(x) + edge(x + 2)").queries().unwrap();
    let needed = |min| queries.inputs_needed((&[0u8; 50],), &[&[Extent { min, extent: 5 }]]).unwrap()[0][0];
    assert_eq!((needed(10), needed(-1)), (Extent { min: 10, extent: 7 }, Extent { min: 0, extent: 50 }));
}

#[test]
fn bounds_queries_go_both_ways() {
    let queries = parse("input a: u8[x, y]\nparam n: i32\noutput out(x, y, c) = a(2 * x - 1, y) + a(2 * x + 2, y + n)")
        .queries()
        .unwrap();
    let span = |min, extent| Extent { min, extent };
    assert_eq!(
        queries.inputs_needed((Arg::Default, 3), &[&[span(0, 10), span(5, 2), span(0, 3)]]).unwrap(),
        [[span(-1, 22), span(5, 5)]]
    );
    assert_eq!(
        queries.inputs_needed((Arg::Default, 3), &[&[span(0, 0), span(5, 2), span(0, 3)]]).unwrap(),
        [[span(0, 0); 2]]
    );

    let (image, limit) = (blank(ElementType::U8, &[100, 20], false), [span(-500, 1000), span(-500, 1000), span(0, 3)]);
    assert_eq!(queries.largest_output((&image, 3), &limit).unwrap().unwrap(), [span(1, 48), span(0, 17), span(0, 3)]);
    assert_eq!(queries.largest_output((&image, 20), &limit).unwrap(), None);
}
