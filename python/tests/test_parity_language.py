"""Scripts that define things, run on both packages."""

import numpy as np
from parity import fails, picture, same_on_both


def table(hl, x, values, size=24):
    f = hl.Func("table")
    f[x] = tuple(values)
    return f.realize([size])


@same_on_both
def test_brighten_an_image(hl, x, y, c):
    image, brighter = hl.Buffer(picture()), hl.Func("brighter")
    brighter[x, y, c] = hl.cast(hl.UInt(8), hl.min(hl.cast(hl.Float(32), image[x, y, c]) * 1.5, 255.0))
    yield brighter.realize([image.width(), image.height(), image.channels()])


@same_on_both
def test_realize_over_a_shifted_box(hl, x, y, c):
    ramp = hl.Func("ramp")
    ramp[x, y] = x + 100 * y
    window = hl.Buffer(hl.Int(32), [5, 7])
    window.set_min([100, -50])
    ramp.realize(window)
    yield window, window[101, -49], window.left(), window.right(), window.top(), window.bottom()


@same_on_both
def test_operators(hl, x, y, c):
    a, b = x * 7 - 40, x % 5 - 2
    yield table(hl, x, [a + b, 3 - a, a * b, a / b, a // b, 100 // b, a % b, 9 % b, -a, a & b, a | 3, 5 ^ a, ~a])
    yield table(hl, x, [a << 2, a >> 1, 1 << x, 4096 >> x, a**2, hl.f32(a) // 3, hl.f32(a) % 2.5, 2.0 ** hl.f32(b)])
    yield table(hl, x, [a < b, a <= b, a > b, 0 >= a, a == b, a != b, ~(a < b), (a < b).logical_not()])
    yield table(hl, x, [(a < b) & (x > 2), (a < b) | (x > 20), hl.logical_not(x > 3)])


@same_on_both
def test_promotion(hl, x, y, c):
    casts = [hl.u8, hl.i8, hl.u16, hl.i16, hl.u32, hl.i32, hl.u64, hl.i64, hl.f32, hl.f64]
    yield [(first(x) + second(x)).type() for first in casts for second in casts]
    yield [(each(x) * 2).type() for each in casts], [(each(x) * 0.5).type() for each in casts]
    yield [hl.Expr(value).type() for value in (1, 1.5, True, 1 << 40)], (x + np.int64(1)).type()
    yield (np.float64(0.5) * hl.f32(x)).type(), hl.Expr().defined(), hl.Expr(x).defined()


@same_on_both
def test_math(hl, x, y, c):
    v = hl.f32(x) / 25 + 0.015625
    names = "sin cos tan asin acos atan sinh cosh tanh asinh atanh sqrt exp log erf".split()
    yield table(hl, x, [getattr(hl, name)(v) for name in names])
    yield table(hl, x, [hl.acosh(v + 1), hl.atan2(v, 2), hl.hypot(v, 3), hl.pow(v, 2.5), hl.lerp(2.0, 9.0, v)])
    w = hl.f32(x - 12) / 4
    yield table(hl, x, [each(w) for each in (hl.floor, hl.ceil, hl.round, hl.trunc, hl.fract, hl.abs, hl.strict_float)])
    yield table(hl, x, [each(hl.strict_float(w)) for each in (hl.is_nan, hl.is_inf, hl.is_finite)])
    close = [(hl.fast_sin, hl.sin), (hl.fast_cos, hl.cos), (hl.fast_exp, hl.exp), (hl.fast_log, hl.log)]
    errors = [fast(v) - exact(v) for fast, exact in close] + [hl.fast_pow(v, 1.5) - hl.pow(v, 1.5)]
    errors += [hl.fast_inverse(v) * v - 1, hl.fast_inverse_sqrt(v) * hl.sqrt(v) - 1]
    yield table(hl, x, [hl.abs(error) < 0.0078125 for error in errors])


@same_on_both
def test_fixed_point(hl, x, y, c):
    for narrow, wide in ((hl.u8, hl.u16), (hl.i16, hl.i32)):
        a, b = narrow(x * 3571), narrow(x * x * 977 + 5)
        pairs = "absd halving_add halving_sub rounding_halving_add saturating_add saturating_sub min max".split()
        yield table(
            hl, x, [getattr(hl, name)(a, b) for name in [*pairs, "widening_add", "widening_sub", "widening_mul"]]
        )
        yield table(hl, x, [getattr(hl, f"widen_right_{name}")(wide(a), b) for name in ("add", "sub", "mul")])
        shifts = "rounding_shift_left rounding_shift_right widening_shift_left widening_shift_right".split()
        yield table(hl, x, [getattr(hl, name)(a, 3) for name in shifts])
        yield table(hl, x, [hl.mul_shift_right(a, b, 5), hl.rounding_mul_shift_right(a, b, 7), hl.lerp(a, b, hl.u8(x))])
        yield table(hl, x, [hl.popcount(a), hl.count_leading_zeros(a | 1), hl.count_trailing_zeros(a | 64)])
    big = (x - 12) * 9000
    yield table(hl, x, [getattr(hl, f"{kind}{bits}_sat")(big) for kind in "iu" for bits in (8, 16, 32, 64)])
    yield table(hl, x, [hl.div_round_to_zero(big, 7), hl.mod_round_to_zero(big, 7), hl.saturating_cast(hl.Int(8), big)])


@same_on_both
def test_bit_fields(hl, x, y, c):
    word = hl.u32(x) * 123456789
    yield table(hl, x, [hl.extract_bits(hl.UInt(8), word, 12), hl.extract_bits(hl.Int(16), word, x)])
    yield table(hl, x, [hl.concat_bits([hl.u8(x), hl.u8(x * 9)]), hl.concat_bits([hl.i16(-x)] * 4)])
    yield table(hl, x, [hl.reinterpret(hl.UInt(32), hl.f32(x)), hl.reinterpret(hl.Int(32), word)])


@same_on_both
def test_choices(hl, x, y, c):
    yield table(hl, x, [hl.select(x < 3, 1, x < 9, x, -x), hl.mux(x % 4, [5, x, 7]), hl.clamp(x, 4, 9)])
    yield table(hl, x, [hl.min(x, 9, 30 - x), hl.max(hl.likely(x), 9), hl.min(hl.likely_if_innermost(x), 4)])
    yield table(hl, x, hl.select(x % 2 == 0, (x, 1.5), (-x, 2.5)))
    yield table(hl, x, hl.select((x > 3, x > 9), (x, 1.5), (-x, 2.5)))
    f = hl.Func("f")
    f[x] = hl.mux(x % 2, [(x, 1), (2, -x)])
    yield f.realize([6])
    yield table(hl, x, [hl.unsafe_promise_clamped(x, 0, 23), hl.memoize_tag(x, 3)])


@same_on_both
def test_updates_and_histograms(hl, x, y, c):
    image = hl.Buffer(picture()[0])
    r, histogram, scan = hl.RDom(image), hl.Func("histogram"), hl.Func("scan")
    histogram[x] = 0
    histogram[hl.i32(image[r.x, r.y])] += 1
    bins = hl.RDom([(1, 255)], "bins")
    scan[x] = histogram[hl.clamp(x, 0, 255)]
    scan[bins.x] = scan[bins.x - 1] + scan[bins.x]
    scan[3] *= 2
    scan[x] -= 1
    scan[7] /= 2
    yield scan.realize([256]), scan.num_update_definitions(), scan.has_update_definition(), len(r), r.dimensions()


@same_on_both
def test_an_undefined_function_starts_at_the_identity(hl, x, y, c):
    r = hl.RDom([hl.Range(1, 5)])
    total, factorial = hl.funcs("total factorial")
    total[x] += hl.f32(r.x + x)
    factorial[x] *= r.x + x
    yield total.realize([4]), factorial.realize([4])


@same_on_both
def test_domains_with_conditions(hl, x, y, c):
    r, disc = hl.RDom([(0, 7), (0, 7)]), hl.Func("disc")
    r.where((r.x - 3) * (r.x - 3) + (r[1] - 3) * (r[1] - 3) <= 10)
    disc[x, y] = x + y
    disc[r.x, r.y] *= 2
    yield disc.realize([7, 7]), hl.evaluate(r.x.extent()), hl.evaluate(r.y.min()), r.same_as(r), r.defined()


@same_on_both
def test_inline_reductions(hl, x, y, c):
    data, r = hl.Buffer(picture(np.int32, (40,))), hl.RDom([(0, 5)])
    v = data[x + r.x]
    yield table(hl, x, [hl.sum(v), hl.product(v % 3 + 1), hl.minimum(v), hl.maximum(r, v, "top")])
    yield table(hl, x, [*hl.argmin(v), *hl.argmax(r, v)])


@same_on_both
def test_tuples(hl, x, y, c):
    z, t, last = hl.Func("z"), hl.RDom([(1, 6)]), hl.Func("last")
    z[x, y] = (hl.f32(x) / 16, 0.25)
    real, imaginary = z[x, t.x - 1][0], z[x, t.x - 1][1]
    z[x, t.x] = (real * real - imaginary * imaginary, 2 * real * imaginary + 0.125)
    last[x] = hl.Tuple([z[x, 6][0], z[x, 6][1], x])
    yield last.realize([8]), z.outputs(), z.types(), len(z[x, y]), z[x, y].size(), z[x, y][1].index()
    copy = hl.Func("copy")
    copy[x] = last[x]
    yield copy.realize([3])


@same_on_both
def test_implicit_variables(hl, x, y, c):
    _ = hl._
    image, double, row, outer = hl.Buffer(picture(np.int32)), *hl.funcs("double row outer")
    double[_] = image[_] * 2
    row[x, _] = double[x, 3, _] + hl._0
    outer[_, y] = row[_] + y
    outer[_, y] += 1
    yield double.dimensions(), outer.realize([4, 3, 2]), [var.name() for var in outer.args()]
    yield (
        hl.lambda_func(x, y, x - y).realize([3, 2]),
        hl.lambda_func(x, x).dimensions(),
        hl.Func(image).realize([2, 2, 2]),
    )
    yield hl._2.is_implicit(), hl._2.implicit_index(), x.implicit_index(), _.is_placeholder(), hl.Var.implicit(4).name()


@same_on_both
def test_boundary_conditions(hl, x, y, c):
    image, conditions, ramp = hl.Buffer(picture(shape=(4, 5))), hl.BoundaryConditions, hl.lambda_func(x, y, x + 9 * y)
    extended = [conditions.constant_exterior(image, 7), conditions.constant_exterior(ramp, -1, [(0, 3), (1, 2)])]
    for kind in (conditions.repeat_edge, conditions.repeat_image, conditions.mirror_image, conditions.mirror_interior):
        extended += [kind(image), kind(ramp, [(1, 3), (0, 4)]), kind(ramp, [(hl.Expr(), hl.Expr()), (0, 4)])]
    for each in extended:
        yield hl.lambda_func(x, y, each[x - 9, y - 9]).realize([24, 24])


@same_on_both
def test_reading_definitions_back(hl, x, y, c):
    f, r = hl.Func(hl.Int(16), 1, "f"), hl.RDom([(2, 3)])
    yield f.defined(), f.type(), f.dimensions()
    f[x] = hl.i16(x * 2)
    f[r.x + 1] = hl.i16(r.x * 5)
    again = hl.Func("again")
    again[f.args()] = f.value()
    again[f.update_args()] = f.update_value()
    yield again.realize([8]), len(f.values()), len(f.update_values()), len(f.rvars())
    yield fails(hl, lambda: hl.Func(hl.Int(16), 1, "g").__setitem__(x, hl.f32(x)))


@same_on_both
def test_in_place_and_requirements(hl, x, y, c):
    f, data = hl.Func("f"), picture(np.float32, (9,))
    f[x] = hl.undef(hl.Float(32))
    f[x] = f[x] * 2
    f.realize(hl.Buffer(data))
    checked = hl.lambda_func(x, hl.require(x < 5, x, x))
    yield data, checked.realize([5]), fails(hl, lambda: checked.realize([6]))


@same_on_both
def test_random_numbers_are_in_range(hl, x, y, c):
    values = table(hl, x, [hl.random_float(), hl.random_int(3), hl.random_uint(x)], 1000)
    floats = np.asarray(values[0])
    yield [each.type() for each in values], bool(0 <= floats.min() < 0.1 < 0.9 < floats.max() < 1)


@same_on_both
def test_types(hl, x, y, c):
    types = [hl.Bool(), *(kind(bits) for kind in (hl.Int, hl.UInt) for bits in (8, 32, 64)), hl.Float(32), hl.Float(64)]
    questions = "bits bytes lanes code is_bool is_int is_uint is_float is_bfloat is_handle is_scalar is_vector".split()
    yield [[getattr(each, name)() for name in questions] for each in [*types, hl.Handle(), hl.Int(8, 4)]]
    yield [each.can_represent(other) for each in types for other in types]
    yield [hl.evaluate((each.min(), each.max())) for each in types[1:3]], hl.Int(8).is_max(127), hl.UInt(8).is_min(1)
    yield hl.Int(8).with_bits(16).with_code(hl.TypeCode.UInt).with_lanes(4), hl.Int(8, 4).element_of() == hl.Int(8)
    yield hl.BFloat(16), hl.Type(hl.TypeCode.Float, 16, 1)


@same_on_both
def test_mistakes_are_errors(hl, x, y, c):
    f, g, image = hl.Func("f"), hl.Func("g"), hl.Buffer(picture(shape=(4,)))
    yield fails(hl, lambda: g.__setitem__(x, x + y)), fails(hl, lambda: f.realize([1]))
    f[x] = image[x + 1]
    yield fails(hl, lambda: f.realize([4])), fails(hl, lambda: f.__setitem__(x, 1.5)), fails(hl, lambda: f[x, y] + 1)
    yield fails(hl, lambda: hl.select(x, 1, 2)), fails(hl, lambda: hl.u8(x) + 300)
