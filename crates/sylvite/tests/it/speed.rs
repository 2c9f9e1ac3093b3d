//! The transformations that make vector loops faster apply where they should, and change no bit.

use crate::support::{agree, array, blank, noise, parse, targets};
use sylvite::{ElementType, Pipeline, Report, Target};
use sylvite_codegen::llvm;
use sylvite_llvm::{Format, Machine, Options};
use sylvite_lower::Variant;

/// Checks a pipeline of one input `a[x, y, c]` at several widths, in both layouts, on every target.
#[track_caller]
fn check(input: ElementType, output: ElementType, source: &str) -> Report {
    let pipeline = parse(&format!("input a: {input}[x, y, c]\n{source}"));
    for target in targets() {
        for (width, interleaved) in [(131, false), (64, true), (5, true), (97, false)] {
            // The inputs are just large enough, so a read past what is needed would leave them.
            let extents = [width, 19, 3];
            let wanted = extents.map(|extent| sylvite::Extent { min: 0, extent });
            let needed = pipeline.queries().unwrap().inputs_needed((), &[&wanted]).unwrap().remove(0);
            let (mins, sizes): (Vec<_>, Vec<_>) = needed.iter().map(|axis| (axis.min, axis.extent)).unzip();
            let image = noise(blank(input, &sizes, interleaved), 7).with_mins(&mins).unwrap();
            agree(&pipeline.clone().with_target(target), &[array(&image)], &blank(output, &extents, interleaved));
        }
    }
    pipeline.compile().unwrap().report()
}

fn taps(range: std::ops::RangeInclusive<i32>, joint: &str, tap: impl Fn(i32) -> String) -> String {
    range.map(tap).collect::<Vec<_>>().join(joint)
}

#[test]
fn a_separable_integer_stencil_computes_each_column_once() {
    let sum = taps(0..=14, " + ", |k| {
        format!("f(x + {}, y + {}, c) * {}", k % 5 - 2, k / 5, [1, -4, 6, 4, 2][k as usize % 5] * (k / 5 + 2))
    });
    for (stored, lanes) in
        [("f.compute_root().vectorize(x, 8)", 16), ("", 32), ("f.store_root().compute_at(out, y)", 8)]
    {
        let source = format!(
            "f(x, y, c) = i16(a(x, y, c))\noutput out(x, y, c) = {sum}\nschedule {{\nout.vectorize(x, {lanes}, guard_with_if)\n{stored}\n}}"
        );
        let report = check(ElementType::U8, ElementType::I16, &source);
        assert!(report.carried_taps > 0 || stored.is_empty());
    }
}

#[test]
fn downsampling_carries_taps_through_a_table() {
    let sum = taps(-1..=2, " + ", |k| format!("g(2 * x + {k}, y, c)"));
    let source = format!(
        "table(x) = f32(x * x)\nf(x, y, c) = a(x, y, c)\ng(x, y, c) = table(i32(f(x, y, c)) * 9) * 0.3\noutput out(x, y, c) = {sum}
         schedule {{\nout.vectorize(x, 8)\nf.compute_root()\ntable.compute_root()\n}}"
    );
    assert!(check(ElementType::U8, ElementType::F32, &source).carried_taps > 0);
}

#[test]
fn transposes_go_through_registers() {
    for (element, lanes) in
        [(ElementType::F32, 32), (ElementType::U8, 16), (ElementType::U16, 8), (ElementType::F64, 4)]
    {
        for stored in ["", "f.compute_root()"] {
            let schedule = format!("out.tile(x, y, xi, yi, {lanes}, 18).vectorize(xi)\n{stored}");
            let source = format!(
                "f(x, y, c) = a(x, y, c)\noutput out(x, y, c) = f(y, x, c) - f(y + 1, x, 0)\nschedule {{\n{schedule}\n}}"
            );
            assert!(check(element, element, &source).transposes > 0 || stored.is_empty());
        }
    }
}

#[test]
fn small_tables_of_every_size_and_type_are_looked_up() {
    for (element, size, lanes) in [
        (ElementType::U8, 256, 64),
        (ElementType::U8, 700, 32),
        (ElementType::U16, 100, 32),
        (ElementType::F32, 90, 16),
        (ElementType::I64, 11, 8),
    ] {
        let source = format!(
            "table(x) = {element}(x * 37 + x / 5)\noutput out(x, y, c) = table(i32(a(x, y, c)) % {size} - 3)\nschedule {{\nout.vectorize(x, {lanes})\ntable.compute_root()\n}}"
        );
        assert!(check(ElementType::U16, element, &source).vectorized > 0);
    }
}

#[test]
fn neighbouring_gathers_are_merged() {
    for element in [ElementType::F32, ElementType::U8, ElementType::U16] {
        for (stored, count) in [("", 1), ("", 2), ("f.compute_root()", 2), ("f.compute_root()", 4)] {
            let sum = taps(0..=count, " - ", |k| format!("f(at + {k}, y + at % 2, c)"));
            let source = format!(
                "f(x, y, c) = a(x, y, c)\nlet at = clamp(i32(a(x, y, 0) * 9), 0, 9)\noutput out(x, y, c) = {sum}\nschedule {{\nout.vectorize(x, 16)\n{stored}\n}}"
            );
            assert!(check(element, element, &source).vectorized > 0);
        }
    }
}

#[test]
fn narrowed_and_paired_arithmetic_is_exact() {
    let wide = |k: i32| format!("i32(a(x + {k}, y, {}))", k % 3);
    let weighted = taps(0..=4, " + ", |k| format!("{} * {}", wide(k), 1000 * k - 1700));
    for body in [
        format!("u8(({weighted}) >> 9)"),
        format!("u8({weighted})"),
        format!("u8(min({} * {} / 255 + 7, 255))", wide(0), wide(1)),
    ] {
        for input in [ElementType::U8, ElementType::I16] {
            let source = format!(
                "output out(x, y, c) = {body}\nschedule {{ out.bound(c, 0, 3).reorder(c, x).unroll(c).vectorize(x, 32) }}"
            );
            assert!(check(input, ElementType::U8, &source).vectorized > 0);
        }
    }
}

#[test]
fn long_chains_of_extremes_keep_zeros_and_nans() {
    let special = "f(x, y, c) = select(y == 0, 0.0 / 0.0, a(x, y, c) < 0.3, -0.0, a(x, y, c) < 0.35, 0.0, a(x, y, c) < 0.6, 0.0 / 0.0, f32(y % 3 - 1) * a(x, y, c))";
    for op in ["min", "max"] {
        let chain = (1..12).fold("f(x, y, c)".to_owned(), |chain, k| format!("{op}({chain}, f(x + {k}, y, c))"));
        let source = format!(
            "{special}\nlet m = {chain}\noutput out(x, y, c) = select(is_nan(m), 7.0, m)\nschedule {{\nout.vectorize(x, 8)\nf.compute_root()\n}}"
        );
        assert!(check(ElementType::F32, ElementType::F32, &source).vectorized > 0);
    }
}

#[test]
fn a_large_output_is_streamed_at_any_alignment() {
    let kernel =
        parse("output out(x, y) = x * 3 + y\nschedule { out.vectorize(x, 16).parallel(y) }").compile().unwrap();
    let mut padded = blank(ElementType::I32, &[4101, 2100], false);
    kernel.run((), padded.view_mut().crop(0, 1, 4099).unwrap()).unwrap();
    let expected = |at: usize| if (1..4100).contains(&(at % 4101)) { (at % 4101 * 3 + at / 4101) as i32 } else { 0 };
    assert!(padded.as_slice::<i32>().unwrap().iter().enumerate().all(|(at, &value)| value == expected(at)));
}

fn assembly(pipeline: &Pipeline, target: &str, machine: [&str; 2]) -> String {
    let (snapshot, target) = (pipeline.snapshot().unwrap(), target.parse::<Target>().unwrap());
    let signature = &snapshot.algorithm.signature;
    let known = signature.buffers().map(|decl| (decl.axes[0].stride, 1)).collect();
    let program = sylvite_lower::lower(&snapshot, &Variant { known, ..Variant::new(target) }).unwrap();
    let module = llvm::generate(
        &program.ir,
        &program.body,
        &signature.buffers().map(|decl| decl.array).collect::<Vec<_>>(),
        target,
    );
    let machine = Machine { triple: machine[0].into(), cpu: machine[1].into(), features: String::new() };
    let options = Options { passes: llvm::PASSES, verify: true, format: Format::Assembly, ..Options::default() };
    String::from_utf8(sylvite_llvm::compile(&module.split(1)[0], &machine, &options).unwrap()).unwrap()
}

#[test]
fn fixed_point_operations_use_their_instructions() {
    let mut missing = Vec::new();
    for (ty, body, x86, neon) in [
        ("u8", "saturating_add(a(x), b(x))", "vpaddusb", "uqadd"),
        ("u8", "rounding_halving_add(a(x), b(x))", "vpavgb", "urhadd"),
        ("u8", "u8((u16(a(x)) + u16(b(x)) + 1) / 2)", "vpavgb", "urhadd"),
        ("u8", "u8((i32(a(x)) + i32(b(x)) + 1) >> 1)", "vpavgb", "urhadd"),
        ("i16", "u8(clamp(a(x), 0, 255))", "vpackuswb", "sqxtun"),
        ("i32", "saturating_cast(i16, a(x))", "vpackssdw", "sqxtn"),
        ("u16", "u16((u32(a(x)) * u32(b(x))) >> 16)", "vpmulhuw", "umull"),
        ("i16", "mul_shift_right(a(x), b(x), 16)", "vpmulhw", "smull"),
        ("u16", "a(x) / 7", "vpmulhuw", "umull"),
        ("u16", "a(x) / b(0)", "vdivps", "fdiv"),
        ("i16", "i32(a(x)) * i32(b(x)) + i32(a(x + 40)) * i32(b(x + 40))", "vpmaddwd", "smlal"),
        ("u8", "u16(a(x)) * u16(b(x)) + u16(a(x + 40))", "vpmullw", "umlal"),
        ("f32", "min(a(x), b(x))", "vminps", "fminnm"),
    ] {
        let pipeline = parse(&format!(
            "input a: {ty}[x]\ninput b: {ty}[x]\noutput out(x) = {body}\nschedule {{ out.vectorize(x, 32) }}"
        ));
        let machines = [
            ("x86-64-linux-avx2", ["x86_64-unknown-linux-gnu", "x86-64-v3"], x86),
            ("arm-64-linux", ["aarch64-unknown-linux-gnu", "generic"], neon),
        ];
        missing.extend(
            machines
                .into_iter()
                .filter(|(target, machine, wanted)| !assembly(&pipeline, target, *machine).contains(wanted))
                .map(|lacking| (body, lacking.2)),
        );
    }
    assert_eq!(missing, []);
}
