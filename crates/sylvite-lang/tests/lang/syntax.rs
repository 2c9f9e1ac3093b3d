//! How text is read: layout, precedence, names, and the errors that only text can have.

use crate::run::{check, check_error, check_value, snapshot};
use sylvite_lang::text;

#[test]
fn line_ends_tabs_marks_and_comments() {
    check("\u{feff}# größe 大小\r\n\r\ng(x)\t=\tx # é\r\noutput f(x) = g(x) + 1\r", 2, "1 2");
    check_error("\u{feff}# é\r\n\r\nf(x) = y", "in `f`: `y` is not defined @:3");
}

#[test]
fn a_statement_goes_on_inside_brackets_and_next_to_an_operator() {
    check("output f(x) =\n  min(\n  x, # why\n\n  1,\n) *\n 2\n  - 5\nf(x) += 1\n  where x > 0", 2, "-5 -2");
}

#[test]
fn precedence() {
    check_value("2 + 3 * 4 - 6 / 2 % 2", "13: i32");
    check_value("10 - 3 - 2", "5: i32");
    check_value("1 << 2 + 1", "8: i32");
    check_value("6 & 3 << 1 ^ 1 | 8", "15: i32");
    check_value("5 & 1 == 1", "true: bool");
    check_value("true || false && 1 > 2", "true: bool");
    check_value("-7 / 2", "-4: i32");
    check_value("- -(1, 2)[1]", "2: i32");
}

#[test]
fn numbers() {
    check_value("1_000 + 0xFf", "1255: i32");
    check_value("1e3 + 2.5E-1 + 1e+1", "1010.25: f32");
    check_value("0x1e-1", "29: i32");
    for bad in ["1.5f", "18446744073709551616", "1e999", "0x", "0b1"] {
        check_value(bad, &format!("`{bad}` is not a number that fits 64 bits"));
    }
}

#[test]
fn keywords_are_names_elsewhere() {
    let source = "param param: i32 = 1\nlet let = 2\ndomain domain = (0, 2)\ninput(in) = in + param + let\n\
        schedule(x) += domain\nextern(x) = 5\nfast_math = repeat_edge(extern, (0, 1))\n\
        output output(x) = input(x) + schedule(x) + fast_math(x)\nschedule { input.compute_root() }";
    check(source, 2, "9 10");
}

#[test]
fn a_function_hides_a_builtin_unless_it_is_quoted() {
    check("abs(x) = abs(x - 9)\noutput f(x) = abs(x)", 2, "9 8");
    check("`abs`(x) = u32(100)\noutput f(x) = abs(-x) + `abs`(x)", 2, "100 101");
}

#[test]
fn a_variable_hides_a_parameter_in_its_own_function_alone() {
    check("param k: i32 = 5\nlet both = k * 10 + param(k)\ng(k) = both\noutput f(x) = g(x) + k * 100", 2, "505 515");
}

#[test]
fn arguments_are_all_that_is_declared_in_order() {
    let draft = text::parse("param b: u8\ninput unused: u8[]\nparam a: u8\noutput f() = a + b", "test.syl").unwrap();
    let names: Vec<_> = draft.arguments.iter().flatten().map(|argument| argument.name()).collect();
    assert_eq!(names, ["b", "unused", "a"]);
}

#[test]
fn definitions_and_directives_know_their_lines() {
    let found = snapshot("\noutput f(x) =\n x\nf(0) = 1\nschedule {\n f.unroll(x)\n  .memoize()\n}").unwrap();
    let stages = found.algorithm.funcs[0].stages.iter().map(|stage| &stage.location);
    let all = stages.chain(found.schedule.iter().map(|directive| &directive.location));
    assert_eq!(all.map(|location| location.line).collect::<Vec<_>>(), [2, 4, 6, 7]);
}

#[test]
fn a_type_mismatch_points_at_the_operator() {
    let source = "input image: u8[x]\noutput f(x) = image(x) / 2\n  + image(x) * 300\n  + 1";
    assert_eq!(
        text::parse(source, "blur.syl").err().unwrap().to_string(),
        "error: in `f`: the literal 300 does not fit u8\n  --> blur.syl:3\n\
         help: cast it, or cast the operand beside it to a wider type"
    );
}

#[test]
fn syntax_errors() {
    check_error("f(x) = x +", "in `f`: expected a value, but found the end of the file @:1");
    check_error(
        "f(x) = (x + 1\ng(x) = 2",
        "in `f`: expected `,` or `)`, but found `g` @:2 / the `(` on line 1 is still open",
    );
    check_error(
        "f(x) = x)",
        "in `f`: expected the end of the statement, but found `)` @:1 \
         / an operator may be missing, or a bracket may be extra",
    );
    check_error("f(x) == x", "in `f`: expected `=`, `+=`, `-=`, `*=` or `/=`, but found `==` @:1");
    check_error("f(x) = 0 < x < 2", "in `f`: comparisons do not chain @:1 / join them with &&");
    check_error("f(x) = x;", "unexpected character ';' @:1 / a statement ends with its line");
    check_error(
        "\nf(é) = 0",
        "unexpected character 'é' @:2 \
         / a name with other characters than ASCII letters, digits and _ goes in backticks",
    );
    check_error(
        "`f(x) = 0",
        "the quote ` is not closed on its line @:1 / close it, and write a line break inside it as \\n",
    );
    check_error(
        "f(x) = `\\q`",
        "in `f`: a backslash in quotes starts no known escape @:1 \
         / the escapes are \\\\, \\\", \\`, \\n, \\r, \\t and \\u{hex}",
    );
    check_error(
        "param inf: u8",
        "expected a name, but found `inf` @:1 / to use a reserved word as a name, put it in backticks",
    );
    check_error("input a u8[x]", "expected `:`, but found `u8` @:1 / declare an input as in `input image: u8[x, y]`");
    check_error(
        "input a: float[x]",
        "`float` is not a type @:1 / use one of bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64",
    );
    check_error(
        "param p: u8 in 0..9",
        "expected `..=`, but found `..` @:1 / declare a parameter as in `param gain: f32 = 1.0 in 0.0..=4.0`",
    );
    check_error(
        "k = 3",
        "in `k`: expected a boundary condition, but found `3` @:1 \
         / name a value with `let k = ...`, or define a function with `k(x, y) = ...`",
    );
    check_error("f.compute_root()", "expected `(`, but found `.` @:1 / directives go in a block: schedule { ... }");
    check_error("schedule {\n", "expected `}` to end the schedule, but found the end of the file @:1");
    check_error("schedule {}\nf(x) = 0", "expected the end of the file, but found `f` @:2 / the schedule comes last");
}

#[test]
fn unknown_names() {
    check_error("rows(x) = x\nf(x) = 1 +\n row(x)", "in `f`: `row` is not defined @:3 / did you mean `rows`?");
    check_error("f(x) = clmap(x, 0, 1)", "in `f`: `clmap` is not defined @:1 / did you mean `clamp`?");
    check_error("param amount: f32\nf(x) = ammount", "in `f`: `ammount` is not defined @:2 / did you mean `amount`?");
    check_error("f(x) = X", "in `f`: `X` is not defined @:1 / did you mean `x`?");
    check_error("f(x) = nothing", "in `f`: `nothing` is not defined @:1");
    check_error("g(x) = x\nf(x) = g", "in `f`: `g` is used without coordinates @:2 / call it, as in g(x, y)");
    check_error("param p: u8\nf(x) = p(x)", "in `f`: `p` is not a function or input @:2");
    check_error("domain r = (0, 2)\nf(x) += r.y", "in `f`: `r.y` is not a variable of `r` @:2 / its variables are r.x");
    check_error("input a: u8[x]\nf(x) = a.z.min", "in `f`: `a` has no axis `z` @:2 / its axes are (x)");
    check_error(
        "input a: u8[x]\nf = repeat_egde(a)",
        "in `f`: `repeat_egde` is not a boundary condition @:2 / did you mean `repeat_edge`?",
    );
}

#[test]
fn use_before_definition() {
    check_error(
        "f(x) = g(x)\ng(x) = x\ng(0) = g(1)",
        "in `f`: `g` is used before it is defined @:1 / move its definition, on line 2, above this statement",
    );
    check_error(
        "f(x) = p\n\nparam p: u8",
        "in `f`: `p` is used before it is defined @:1 / move its definition, on line 3, above this statement",
    );
}

#[test]
fn cycles() {
    let help = "a function can use its own values only in an update, after its first definition";
    check_error("f(x) = f(x - 1)", &format!("in `f`: there is a cycle: `f` uses `f` @:1 / {help}"));
    check_error(
        "a(x) = b(x)\nlet t = a(x)\nc(x) = t\nb = repeat_edge(c, (0, 1))",
        &format!("in `a`: there is a cycle: `b` uses `c`, which uses `t`, which uses `a`, which uses `b` @:1 / {help}"),
    );
}

#[test]
fn declarations() {
    check_error("f(x) = x", "the pipeline has no output @ / put `output` before a function's definition");
    check_error("param a: u8\ninput a: u8[]", "in `a`: `a` is declared twice @:2 / give one of them another name");
    check_error("input a: u8[]\na() = 1", "in `a`: `a` is declared twice @:2 / give one of them another name");
    check_error("output f(x) = x\noutput f", "the output `f` is listed twice @:2");
    check_error(
        "input a: u8[]\noutput a",
        "`a` is an input, so it cannot be an output @:2 / define a function that copies it",
    );
    check_error("param p: i32 = 1 + 1", "in `p`: the value must be a constant @:1");
    check_error("param p: u8 = 0.5", "in `p`: the value has type f32, but must be u8 @:1 / cast it to u8");
    check_error("let a, b = 1", "in `a`: 2 names are given to 1 values @:1");
    check_error(
        "let x = 1\nf(x) = x",
        "in `x`: `x` is a variable of the next definition @:1 / give the value another name",
    );
    check_error(
        "domain r = 5",
        "in `r`: expected a range, such as (0, 10) @:1 / a range is a first coordinate and an extent",
    );
    check_error(
        "g(x) = x\nf = repeat_edge(g)",
        "in `f`: `repeat_edge` needs ranges for a function @:2 / add one, such as (0, 10), for each axis",
    );
    check_value("clamp(1, 2)", "`clamp` takes three values");
    check_value("from_bits(u8, 256)", "`from_bits` takes a type and a whole number that fits its width");
}

#[test]
fn unsafe_operations_need_trust() {
    let help = "remove it, or read the text with `parse_trusted`";
    let promise = "output f(x) = unsafe_promise_clamped(x, 0, 9)\n";
    let race = "output f(x) = x\n\nschedule {\n    f.allow_race_conditions()\n}\n";
    check_error(
        promise,
        &format!("in `f`: `unsafe_promise_clamped` is unsafe, and this text is not trusted @:1 / {help}"),
    );
    check_error(race, &format!("in `f`: `allow_race_conditions` is unsafe, and this text is not trusted @:4 / {help}"));
    for source in [promise, race] {
        // SAFETY: the pipeline is never compiled.
        let draft = unsafe { text::parse_trusted(source, "test.syl") }.unwrap();
        assert_eq!(text::print(&draft.snapshot().unwrap()), source);
    }
}
