//! Three stencil pipelines with expert schedules. The tests check them and the benchmark times them.

use sylvite::{ElementType, Expr, Func, Input, Target, Var};

pub struct Workload {
    pub name: &'static str,
    pub output: Func,
    pub element: ElementType,
    /// The channels of the input and of the output, if they have an axis for them.
    pub channels: [Option<i32>; 2],
    /// How much larger than the output the input must be.
    pub margin: i32,
}

pub fn all(target: Target) -> [Workload; 3] {
    let lanes = |element: ElementType| target.lanes(element.into()) as i32;
    [box_blur(lanes(ElementType::U16)), unsharp(lanes(ElementType::F32)), harris(lanes(ElementType::F32))]
}

fn vars() -> [Var; 4] {
    ["x", "y", "c", "strip"].map(Var::new)
}

fn box_blur(lanes: i32) -> Workload {
    let ([x, y, _, strip], image) = (vars(), Input::<u16, 2>::new("image"));
    let rows = Func::new("rows", (x, y), (image.at((x, y)) + image.at((x + 1, y)) + image.at((x + 2, y))) / 3);
    let out = Func::new("out", (x, y), (rows.at((x, y)) + rows.at((x, y + 1)) + rows.at((x, y + 2))) / 3);

    out.split(y, strip, y, 64).parallel(strip).vectorize(x, lanes);
    rows.store_at(&out, strip).compute_at(&out, y).vectorize(x, lanes);
    Workload { name: "box_blur", output: out, element: ElementType::U16, channels: [None, None], margin: 2 }
}

fn luminance(channel: impl Fn(i32) -> Expr) -> Expr {
    0.299 * channel(0) + 0.587 * channel(1) + 0.114 * channel(2)
}

fn unsharp(lanes: i32) -> Workload {
    let ([x, y, c, strip], image) = (vars(), Input::<f32, 3>::new("image"));
    let bell = [0.0, 1.0, 2.0, 3.0].map(|i: f64| (-i * i / 4.5).exp());
    let tap = |i: i32| bell[i as usize] / (2.0 * bell.iter().sum::<f64>() - 1.0);
    let gaussian =
        |at: &dyn Fn(i32) -> Expr| (1..=3).fold(tap(0) * at(0), |total, i| total + tap(i) * (at(-i) + at(i)));

    let edge = image.repeat_edge();
    let luma = Func::new("luma", (x, y), luminance(|channel| edge.at((x, y, channel))));
    let tall = Func::new("tall", (x, y), gaussian(&|i| luma.at((x, y + i))));
    let wide = Func::new("wide", (x, y), gaussian(&|i| tall.at((x + i, y))));
    let gain = Func::new("gain", (x, y), (2 * luma.at((x, y)) - wide.at((x, y))) / luma.at((x, y)));
    let out = Func::new("out", (x, y, c), gain.at((x, y)) * image.at((x, y, c)));

    out.reorder((x, c, y)).split(y, strip, y, 64).parallel(strip).vectorize(x, lanes);
    for stage in [luma, tall, gain] {
        stage.store_at(&out, strip).compute_at(&out, y).vectorize(x, lanes);
    }
    Workload { name: "unsharp", output: out, element: ElementType::F32, channels: [Some(3), Some(3)], margin: 0 }
}

fn harris(lanes: i32) -> Workload {
    let ([x, y, _, strip], image) = (vars(), Input::<f32, 3>::new("image"));
    let luma = Func::new("luma", (x, y), luminance(|channel| image.at((x, y, channel))));
    let sobel = |at: &dyn Fn(i32, i32) -> Expr| {
        ((at(2, 0) - at(0, 0)) + 2 * (at(2, 1) - at(0, 1)) + (at(2, 2) - at(0, 2))) * (1.0 / 12.0)
    };
    let gx = Func::new("gx", (x, y), sobel(&|i, j| luma.at((x + i, y + j))));
    let gy = Func::new("gy", (x, y), sobel(&|i, j| luma.at((x + j, y + i))));
    let window = |name: &str, a: &Func, b: &Func| -> Expr {
        let product = Func::new(name, (x, y), a.at((x, y)) * b.at((x, y)));
        (0..9).map(|tap| product.at((x + tap % 3, y + tap / 3))).sum()
    };
    let (xx, yy, xy) = (window("xx", &gx, &gx), window("yy", &gy, &gy), window("xy", &gx, &gy));
    let out = Func::new("out", (x, y), &xx * &yy - &xy * &xy - 0.04 * (&xx + &yy) * (&xx + &yy));

    out.split(y, strip, y, 64).parallel(strip).vectorize(x, lanes);
    for stage in [luma, gx, gy] {
        stage.store_at(&out, strip).compute_at(&out, y).vectorize(x, lanes);
    }
    Workload { name: "harris", output: out, element: ElementType::F32, channels: [Some(3), None], margin: 4 }
}
