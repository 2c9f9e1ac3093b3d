//! Very long and very large pipelines. `cargo bench -p sylvite --bench chains` times the like.

use crate::support::{assert_refused, grid, line, vars};
use sylvite::{Buffer, ElementType, Expr, Func, Input, Pipeline, RDom, sum};

#[test]
fn a_long_chain_of_root_stages_runs() {
    let ([x, ..], input) = (vars(), Input::<i32, 1>::new("input"));
    let mut f = Func::new("f", x, input.at(x));
    for _ in 0..2000 {
        f = Func::new("f", x, f.at(x) + input.at(x));
        f.compute_root();
    }
    let mut out = vec![0; 64];
    Pipeline::new(&f).compile().unwrap().run((&line(0..64),), &mut out).unwrap();
    assert_eq!(out, grid(64, 1, |x, _| 2001 * x));
}

#[test]
fn an_expression_of_100000_operations_runs() {
    let ([x, ..], input) = (vars(), Input::<u32, 1>::new("input"));
    let value = (0..50_000).fold(input.at(x), |value, step| (value ^ step) * 3);
    let coordinate = (0..100_000).fold(Expr::from(x), |value, _| value + 1);
    let (mut values, mut coordinates) = ([0u32; 4], [0; 4]);
    let pipeline = Pipeline::with_outputs(&[&Func::new("values", x, value), &Func::new("coordinates", x, coordinate)]);
    pipeline.compile().unwrap().run((&line(0..4u32),), (&mut values, &mut coordinates)).unwrap();
    assert_eq!(
        values,
        [0, 1, 2, 3].map(|start| (0..50_000).fold(start, |value: u32, step| (value ^ step).wrapping_mul(3)))
    );
    assert_eq!(coordinates, [100_000, 100_001, 100_002, 100_003]);
}

fn inlined_stencils(depth: i32) -> Pipeline {
    let ([x, y, ..], input) = (vars(), Input::<u32, 2>::new("input"));
    let first = Func::new("f0", (x, y), input.at((x, y)));
    let step = |f: Func, k| {
        Func::new(
            &format!("f{k}"),
            (x, y),
            (f.at((x - 1, y)) + f.at((x + 1, y)) + f.at((x, y - 1)) + f.at((x, y + 1))) / 4,
        )
    };
    let last = (1..=depth).fold(first, step);
    last.serial(x);
    Pipeline::new(&last)
}

#[test]
fn inlined_stencils_share_their_points() {
    for depth in [12, 32] {
        let input = Buffer::from_fn(&[16 + 2 * depth; 2], |at| (at[0] + at[1] - 2 * depth + 100) as u32).unwrap();
        let mut out = Buffer::zeros(ElementType::U32, &[16, 16]).unwrap();
        inlined_stencils(depth).compile().unwrap().run((&input.with_mins(&[-depth; 2]).unwrap(),), &mut out).unwrap();
        assert_eq!(out.to_vec::<u32>().unwrap(), grid(16, 16, |x, y| (x + y + 100) as u32));
    }
}

#[test]
fn explosions_are_refused_by_name() {
    assert_refused(&inlined_stencils(400), &["inlining the chain of functions", "to `f400`", "compute_root"]);

    let ([x, ..], r) = (vars(), RDom::new("r", [(0, 2)]));
    let nested = (0..500).fold(Func::new("f", x, x), |f, _| Func::new("f", x, sum(f.at(x + &r))));
    nested.serial(x);
    assert_refused(&Pipeline::new(&nested), &["more than 128 nested loops"]);

    let [x, y, c, ..] = vars();
    let cube = Func::new("cube", (x, y, c), x + y + c);
    cube.unroll_by(x, 1000).unroll_by(y, 1000).unroll_by(c, 1000);
    assert_refused(&Pipeline::new(&cube), &["unrolling the loops around `cube`"]);
}
