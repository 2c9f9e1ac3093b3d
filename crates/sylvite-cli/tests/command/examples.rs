//! Each example, against plain loops.

use crate::support::{Folder, extents, noise, values};
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use sylvite::Buffer;

/// More than one strip, and no multiple of a vector.
const WIDTH: i32 = 45;
const HEIGHT: i32 = 70;

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name)
}

fn example(name: &str) -> Folder {
    Folder::new(fs::read(path(name).with_extension("syl")).unwrap())
}

/// Noise, with its edge repeated.
struct Photo(Buffer);

impl Photo {
    fn new(channels: i32) -> Photo {
        Photo(noise(&[WIDTH, HEIGHT, channels]))
    }

    fn byte(&self, x: i32, y: i32, c: i32) -> f64 {
        self.0.get::<u8>(&[x.clamp(0, WIDTH - 1), y.clamp(0, HEIGHT - 1), c]).unwrap().into()
    }

    fn at(&self, x: i32, y: i32, c: i32) -> f64 {
        self.byte(x, y, c) / 255.0
    }

    fn luma(&self, x: i32, y: i32) -> f64 {
        0.299 * self.at(x, y, 0) + 0.587 * self.at(x, y, 1) + 0.114 * self.at(x, y, 2)
    }

    /// Compares the example's colours with `expected`, and its alpha with the input's.
    #[track_caller]
    fn check(&self, name: &str, expected: impl Fn(i32, i32, i32) -> f64) {
        let out = example(name).with("in.png", &self.0).result("in.png", "out.npy");
        assert_eq!(extents(&out), extents(&self.0)[..out.dims().len()]);
        for point in out.view().points() {
            let (x, y, c) = (point[0], point[1], point.get(2).copied().unwrap_or(0));
            let (actual, input) = match out.get::<u8>(&point) {
                Some(byte) => (byte.into(), self.byte(x, y, c)),
                None => (f64::from(out.get::<f32>(&point).unwrap()), self.at(x, y, c)),
            };
            let wanted = if c == 3 { input } else { expected(x, y, c) };
            assert!((actual - wanted).abs() < 1e-4, "{name} at {point:?} is {actual}, not {wanted}");
        }
    }
}

fn sum(range: RangeInclusive<i32>, term: impl Fn(i32) -> f64) -> f64 {
    range.map(term).sum()
}

fn window(radius: i32, term: impl Fn(i32, i32) -> f64) -> f64 {
    sum(-radius..=radius, |j| sum(-radius..=radius, |i| term(i, j)))
}

/// 1, 2, 1 around 0.
fn tent(offset: i32) -> f64 {
    (2 - offset.abs()).max(0).into()
}

#[test]
fn blur() {
    for photo in [3, 4].map(Photo::new) {
        photo.check("blur", |x, y, c| (window(2, |i, j| photo.byte(x + i, y + j, c)) / 25.0).round());
    }
}

#[test]
fn unsharp() {
    let tap = |offset: i32| [6.0, 4.0, 1.0][offset.unsigned_abs() as usize] / 16.0;
    for photo in [3, 4].map(Photo::new) {
        let soft = |x, y, c| window(2, |i, j| tap(i) * tap(j) * photo.at(x + i, y + j, c));
        photo.check("unsharp", |x, y, c| 2.5 * photo.at(x, y, c) - 1.5 * soft(x, y, c));
    }
}

#[test]
fn harris() {
    let photo = Photo::new(3);
    let gx = |x, y| window(1, |i, j| f64::from(i) * tent(j) * photo.luma(x + i, y + j)) / 8.0;
    let gy = |x, y| window(1, |i, j| f64::from(j) * tent(i) * photo.luma(x + i, y + j)) / 8.0;
    photo.check("harris", |x, y, _| {
        let xx = window(1, |i, j| gx(x + i, y + j).powi(2));
        let yy = window(1, |i, j| gy(x + i, y + j).powi(2));
        let xy = window(1, |i, j| gx(x + i, y + j) * gy(x + i, y + j));
        200.0 * (xx * yy - xy * xy - 0.04 * (xx + yy).powi(2))
    });
}

#[test]
fn bilateral_grid() {
    for photo in [3, 4].map(Photo::new) {
        // How much a cell counts at `position`, once the grid is blurred and interpolated.
        let weight = |position: f64, cell: i32| {
            let (first, fraction) = (position.floor() as i32, position.fract());
            (1.0 - fraction) * tent(first - cell) + fraction * tent(first + 1 - cell)
        };
        photo.check("bilateral_grid", |x, y, c| {
            let (mut total, mut count) = (0.0, 0.0);
            for v in y / 8 * 8 - 12..y / 8 * 8 + 20 {
                for u in x / 8 * 8 - 12..x / 8 * 8 + 20 {
                    let share = weight(f64::from(x) / 8.0, (u + 4).div_euclid(8))
                        * weight(f64::from(y) / 8.0, (v + 4).div_euclid(8))
                        * weight(10.0 * photo.luma(x, y), (10.0 * photo.luma(u, v)).round() as i32);
                    (total, count) = (total + share * photo.at(u, v, c), count + share);
                }
            }
            total / count
        });
    }
}

#[test]
fn equalize() {
    for photo in [3, 4].map(Photo::new) {
        let luma = |x, y| (sum(0..=2, |c| [77.0, 150.0, 29.0][c as usize] * photo.byte(x, y, c)) / 256.0).round();
        let mut counts = [0; 256];
        (0..HEIGHT).for_each(|y| (0..WIDTH).for_each(|x| counts[luma(x, y) as usize] += 1));
        photo.check("equalize", |x, y, c| {
            let tone = 255 * counts[..=luma(x, y) as usize].iter().sum::<i32>() / (WIDTH * HEIGHT);
            (photo.byte(x, y, c) + f64::from(tone) - luma(x, y)).clamp(0.0, 255.0)
        });
    }
}

#[test]
fn recursive_blur() {
    let smooth = |mut line: Vec<f64>| {
        for _direction in 0..2 {
            (1..line.len()).for_each(|i| line[i] = 0.2 * line[i] + 0.8 * line[i - 1]);
            line.reverse();
        }
        line
    };
    for photo in [3, 4].map(Photo::new) {
        let planes = [0, 1, 2].map(|c| {
            let columns: Vec<_> =
                (0..WIDTH).map(|x| smooth((0..HEIGHT).map(|y| photo.at(x, y, c)).collect())).collect();
            Vec::from_iter((0..HEIGHT as usize).map(|y| smooth(columns.iter().map(|column| column[y]).collect())))
        });
        photo.check("recursive_blur", |x, y, c| planes[c as usize][y as usize][x as usize]);
    }
}

#[test]
fn matmul() {
    let (a, b) = (noise(&[19, HEIGHT]), noise(&[WIDTH, 19]));
    let folder = example("matmul").with("a.npy", &a).with("b.npy", &b);
    let at = |matrix: &Buffer, x, y| f64::from(matrix.get::<u8>(&[x, y]).unwrap());
    let expected = Buffer::from_fn(&[WIDTH, HEIGHT], |p| sum(0..=18, |k| at(&a, k, p[1]) * at(&b, p[0], k)) as f32);
    assert_eq!(values::<f32>(&folder.result("a.npy b.npy", "out.npy")), values::<f32>(&expected.unwrap()));
    folder.assert_refused("b.npy a.npy -o out.npy", &["the extent of `b` along y is 70"]);

    for name in ["a.npy", "b.npy"] {
        fs::copy(path(name), folder.path(name)).unwrap();
    }
    assert_eq!(values::<f32>(&folder.result("a.npy b.npy", "out.npy")), [38., 44., 50., 56., 83., 98., 113., 128.]);
}

#[test]
fn grey_images_keep_their_alpha_or_are_refused() {
    let image = noise(&[3, 2, 2]);
    let alpha = |image: &Buffer| image.view().slice(2, image.dims()[2].extent - 1).unwrap().to_vec::<u8>().unwrap();
    for name in ["blur", "unsharp", "bilateral_grid", "equalize", "recursive_blur"] {
        assert_eq!(alpha(&example(name).with("in.png", &image).result("in.png", "out.png")), alpha(&image), "{name}");
    }
    example("harris").with("in.png", &image).assert_refused("in.png -o out.png", &["not opaque"]);
}
