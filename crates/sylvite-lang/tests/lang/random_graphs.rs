//! Builds random pipelines with awkward names through the Rust API, and checks that each round-trips.
//!
//! For a long run, set `SYLVITE_FUZZ_SEEDS=0..100000`.

use crate::graph::round_trip;
use crate::run::seeds;
use fastrand::Rng;
use sylvite_ir::Op;
use sylvite_lang::Scalar;
use sylvite_lang::front::{AnyInput, AnyParam, Boundary, Draft, Expr, Func, Points, RDom, Reduction, Source, Var, ops};
use sylvite_lang::schedule::Field;
use sylvite_runtime::ElementType;

const NAMES: [&str; 32] = [
    "x",
    "y",
    "r",
    "r.x",
    "r.4",
    "a.x.min",
    "t1",
    "t2",
    "min",
    "sum",
    "u8",
    "param",
    "input",
    "output",
    "extern",
    "let",
    "domain",
    "schedule",
    "fast_math",
    "in",
    "for",
    "nan",
    "width",
    "dim",
    "repeat_edge",
    "root",
    "",
    "a b",
    "v$1",
    "größe",
    "`\"\\\n\0",
    "1st",
];

const OPERATORS: [Op; 19] = {
    use Op::*;
    [Add, Add, Sub, Sub, Mul, Mul, Mul, Div, Mod, Min, Max, Eq, Lt, Le, And, Or, Xor, Shl, Shr]
};

struct Generator {
    random: Rng,
    sources: Vec<Source>,
    /// What the next expression may be built from.
    pool: Vec<Expr>,
}

impl Generator {
    fn name(&mut self) -> &'static str {
        self.random.choice(NAMES).unwrap()
    }

    fn element(&mut self) -> ElementType {
        if self.random.bool() { ElementType::F32 } else { *self.random.choice(ElementType::ALL).unwrap() }
    }

    fn scalar(&mut self, element: ElementType) -> Scalar {
        let bits = self.random.u64(..);
        let word = [bits, bits >> 60, !(bits >> 60), bits & bits >> 7 & bits << 9][self.random.usize(..4)];
        Scalar::from_word(element, word)
    }

    fn pick(&mut self) -> Expr {
        let element = self.element();
        match self.random.u8(..10) {
            0 => self.scalar(element).into(),
            1 => self.random.i32(-2..4).into(),
            2 => self.random.choice([0.1, -0.0, -1.5, f64::INFINITY, f64::NAN]).unwrap().into(),
            3..6 => self.random.choice(&self.pool).unwrap().clone(),
            _ => self.random.choice(self.pool.iter().rev().take(3)).unwrap().clone(),
        }
    }

    fn coordinates(&mut self, rank: usize) -> Vec<Expr> {
        (0..rank).map(|_| ops::i32(self.pick())).collect()
    }

    fn grow(&mut self) {
        for _ in 0..self.random.usize(..25) {
            let (a, b, c, element) = (self.pick(), self.pick(), self.pick(), self.element());
            let like_a = |e: Expr| ops::cast(a.element(), e);
            let e = match self.random.u8(..36) {
                0 => -a,
                1 => !a,
                2 => ops::cast(element, a),
                3 => ops::reinterpret(element, a),
                4 => ops::strict_float(a),
                5 => ops::select(ops::cast(ElementType::Bool, c), &a, like_a(b)),
                6 => ops::clamp(&a, like_a(b), like_a(c)),
                7 => ops::mul_add(&a, like_a(b), like_a(c)),
                8 => ops::lerp(&a, like_a(b), ops::abs(c)),
                9 => ops::pow(a, b),
                10 => ops::absd(a, b),
                11 => ops::saturating_add(a, b),
                12 => ops::likely(ops::sqrt(a)),
                13 => ops::print(a),
                14 => ops::require(a.ne(b), c, &format!("{}{{{{{{}}", self.name()), &a),
                15 => ops::random_float(a),
                16 => ops::undef(element),
                // SAFETY: the pipeline is never compiled.
                17 => unsafe { ops::unsafe_promise_clamped(&a, like_a(b), like_a(c)) },
                18..22 => {
                    let source = self.random.choice(&self.sources).unwrap().clone();
                    source.tuple_at(self.coordinates(source.vars().len())).pop().unwrap()
                }
                22..25 => a * b + c,
                _ => ops::binary(self.random.choice(OPERATORS).unwrap(), a, b),
            };
            self.pool.extend(e.check().is_ok().then_some(e));
        }
    }

    fn domain(&mut self, uniform: &[Expr]) -> RDom {
        let (name, rank) = (self.name(), self.random.usize(..3));
        let ranges: Vec<_> = (0..rank).map(|_| (self.name(), ops::i32(self.random.choice(uniform).unwrap()))).collect();
        match self.random.bool() {
            true => RDom::new(name, ranges.into_iter().map(|(_, extent)| (0, extent))),
            false => RDom::with_axes(name, ranges.into_iter().map(|(axis, e)| (axis.into(), e.clone(), e))),
        }
    }

    /// The front end refuses some of these updates, which leaves the function as it was.
    fn update(&mut self, func: &Func, uniform: &[Expr]) {
        let (domain, outer) = (self.domain(uniform), self.pool.len());
        self.pool.extend((0..domain.rank()).map(|axis| domain.axis(axis).into()));
        self.grow();
        let mut at: Vec<Expr> = func.vars().into_iter().map(Expr::from).collect();
        if let (Some(first), true) = (at.first_mut(), self.random.u8(..4) == 0) {
            *first = ops::i32(self.pick());
        }
        let values = func.types().into_iter().map(|element| ops::cast(element, self.pick())).collect();
        let conditions = (0..self.random.usize(..3)).map(|_| self.pick().lt(self.pick())).collect();
        let (points, reduced) = (Points { domain: Some(domain.clone()), conditions }, self.pick());
        _ = match self.random.choice([Some(Op::Add), Some(Op::Sub), Some(Op::Div), None]).unwrap() {
            Some(op) => func.try_combine_within(points, at, op, values),
            None => func.try_set_within(points, at, values),
        };
        self.pool.truncate(outer);
        let (reduction, holder) = (self.random.choice(Reduction::ALL).unwrap(), Func::undefined(self.name()));
        self.sources.extend(reduction.build(&holder, Some(&domain), reduced).map(|_| Source::Func(holder)));
    }

    fn function(&mut self, uniform: &[Expr]) -> Func {
        let (name, source) = (self.name(), self.random.choice(&self.sources).unwrap().clone());
        let (mut vars, mut values) = (vec![Var::new(self.name()), Var::new(self.name())], Vec::new());
        vars.dedup();
        self.pool = uniform.iter().cloned().chain(vars.iter().map(Expr::from)).collect();
        if self.random.u8(..4) == 0 {
            use Boundary::*;
            let exterior = source.types().into_iter().map(|element| self.scalar(element).into()).collect();
            let kinds = [RepeatEdge, RepeatImage, MirrorImage, MirrorInterior, ConstantExterior(exterior)];
            let mut limit = || ops::i32(self.random.choice(uniform).unwrap());
            let mut bounds: Vec<_> = source.vars().iter().map(|_| Some((limit(), limit()))).collect();
            bounds.iter_mut().for_each(|bound| _ = bound.take_if(|_| self.random.u8(..3) == 0));
            let bounds = if self.random.bool() { bounds } else { source.bounds() };
            return self.random.choice(kinds).unwrap().apply(name, &source, &bounds);
        }
        self.grow();
        values.extend((0..self.random.usize(1..3)).map(|_| self.pick()));
        let func = Func::new(name, vars, values);
        (0..self.random.usize(..3)).for_each(|_| self.update(&func, uniform));
        if self.random.u8(..3) == 0 {
            let factor = self.random.choice(uniform).unwrap();
            func.split(self.name(), self.name(), self.name(), factor).specialize(factor).specialize_fail(self.name());
            func.in_(&[]).compute_at(&func, self.name());
        }
        func
    }

    fn pipeline(&mut self) -> Draft {
        let (mut uniform, mut outputs) = (vec![Expr::from(3)], Vec::new());
        for _ in 0..2 {
            let (param, axes) =
                (AnyParam::new(self.name(), self.element()), vec![self.name().into(), self.name().into()]);
            let [default, least, most] = [(); 3].map(|()| self.random.bool().then(|| self.scalar(param.element())));
            default.into_iter().for_each(|value| param.set_default(value).unwrap());
            param.set_limits([least, most]).unwrap();
            let input = AnyInput::with_axes(self.name(), self.element(), axes);
            let (axis, field) =
                (self.random.usize(..2), self.random.choice([Field::Min, Field::Extent, Field::Stride]).unwrap());
            input.dim(1).constrain(field, &param);
            uniform.extend([Expr::from(&param), input.dim(axis).field(field)]);
            self.sources.push(Source::Input(input));
        }
        for _ in 0..self.random.usize(1..6) {
            let func = self.function(&uniform);
            if func.check().is_ok() {
                self.sources.push(Source::from(&func));
                uniform.extend((func.rank() > 0).then(|| func.output_value_dim(func.types().len() - 1, 0).extent()));
                outputs.insert(self.random.usize(..=outputs.len()), func);
            }
        }
        Draft::new(outputs)
    }
}

#[test]
fn whatever_rust_builds_round_trips() {
    let (seeds, mut built) = (seeds(1500), 0);
    for seed in seeds.clone() {
        let draft = Generator { random: Rng::with_seed(seed), sources: Vec::new(), pool: Vec::new() }.pipeline();
        if !draft.outputs.is_empty() {
            let check = std::panic::AssertUnwindSafe(|| round_trip(&draft.snapshot().unwrap()));
            assert!(std::panic::catch_unwind(check).is_ok(), "seed {seed} fails");
            built += 1;
        }
    }
    assert!(built >= (seeds.end - seeds.start) / 2, "only {built} had an output");
}
