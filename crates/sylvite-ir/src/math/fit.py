"""Derives the math library's constants: `python fit.py | rustfmt > constants.rs`. Needs mpmath."""

from collections.abc import Callable
from itertools import groupby
from typing import Any, TypeAlias

import mpmath as mp  # type: ignore[import-untyped]

Real: TypeAlias = Any
Function: TypeAlias = Callable[[Real], Real]
SINGLE, DOUBLE = 24, 53
mp.mp.prec = 1400


def rounded(value: Real, bits: int, mode: str = "n") -> float:
    return float(mp.fadd(value, 0, prec=bits, rounding=mode))


def remez(xs: list[Real], ys: list[Real], weights: list[Real], count: int) -> list[Real]:
    """The `count` coefficients that make the greatest weighted error on a grid least."""
    nodes = [round((k + 0.5) * len(xs) / (count + 1)) for k in range(count + 1)]
    for _ in range(100):
        rows = [[xs[at] ** j for j in range(count)] + [(-1) ** k / weights[at]] for k, at in enumerate(nodes)]
        *coefficients, level = mp.lu_solve(rows, [ys[at] for at in nodes])
        errors = [w * (mp.polyval(coefficients[::-1], x) - y) for x, y, w in zip(xs, ys, weights)]
        sizes = [abs(error) for error in errors]
        if max(sizes) < 1.001 * abs(level):
            return list(coefficients)
        is_positive = {at: error > 0 for at, error in enumerate(errors) if abs(error) > 0.9999 * abs(level)}
        nodes = [max(run, key=sizes.__getitem__) for _, run in groupby(is_positive, is_positive.get)]
        while len(nodes) > count + 1:
            nodes.pop(0 if sizes[nodes[0]] < sizes[nodes[-1]] else -1)
    raise ArithmeticError("the exchange did not settle")


def fit(target: Function, weight: Function, lo: float, hi: float, count: int, bits: int) -> list[float]:
    """Rounds one coefficient at a time, so that the later ones can make up for it."""
    xs = [lo + (hi - lo) * mp.sin(mp.pi * (k + 0.5) / 800) ** 2 for k in range(400)]
    ys, weights = [target(x) for x in xs], [abs(weight(x)) for x in xs]
    coefficients: list[float] = []
    for left in range(count, 0, -1):
        coefficients.append(rounded(remez(xs, ys, weights, left)[0], bits))
        ys = [(y - coefficients[-1]) / x for x, y in zip(xs, ys)]
        weights = [abs(w * x) for x, w in zip(xs, weights)]
    return coefficients


def emit(name: str, meaning: str, *forms: list[float]) -> None:
    lists = [f"&{form}" for form in forms]
    kind, value = ("&[f64]", lists[0]) if len(lists) == 1 else ("[&[f64]; 2]", f"[{', '.join(lists)}]")
    print(f"\n/// {meaning}\npub(super) const {name}: {kind} = {value};")


def series(name: str, meaning: str, target: Function, weight: Function, lo: float, hi: float, *counts: int) -> None:
    emit(name, meaning, *(fit(target, weight, lo, hi, *form) for form in zip(counts, (SINGLE, DOUBLE))))


def odd(f: Function) -> tuple[Function, Function]:
    """The target and weight of P in f(x) = x + x^3 P(x^2)."""
    return lambda z: (f(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, lambda z: z * mp.sqrt(z) / f(mp.sqrt(z))


def log2_erfc(end: float, count: int, bits: int) -> list[float]:
    # The floor under the weight keeps the polynomial falling where its value hardly matters any more.
    return fit(lambda u: mp.log(mp.erfc(1 + u), 2), lambda u: mp.erfc(1 + u) + 2 ** (6 - bits), 0, end, count, bits)


def parts(value: Real, *widths: int) -> list[float]:
    """Positive numbers of these widths, whose sum is just below `value`."""
    taken: list[float] = []
    for bits in widths:
        taken.append(rounded(value - mp.fsum(taken), bits, "d"))
    return taken


def polynomials() -> None:
    exp_series = (lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.expm1(r))
    series("EXP", "exp(r) = 1 + r + r^2 P(r), for |r| up to ln(2) / 2.", *exp_series, -0.3467, 0.3467, 5, 10)
    exp2_series = (lambda r: (2**r - 1) / r, lambda r: r / 2**r)
    series("FAST_EXP2", "2^r = 1 + r P(r), for |r| up to 1/2.", *exp2_series, -0.5, 0.5, 4)

    near_one = (0.5**0.5 - 1, 2**0.5 - 1)
    log_series = (lambda f: (mp.log1p(f) - f) / f**2, lambda f: f**2 / mp.log1p(f))
    series("LOG", "log(1 + f) = f + f^2 P(f), for 1 + f from sqrt(1/2) to sqrt(2).", *log_series, *near_one, 7)
    series("LOG2", "log2(1 + f) = f P(f), likewise.", lambda f: mp.log(1 + f, 2) / f, lambda f: f, *near_one, 9)
    fast_log_series = (lambda f: mp.log1p(f) / f, lambda f: f / mp.log1p(f))
    series("FAST_LOG", "log(1 + f) = f P(f), likewise.", *fast_log_series, *near_one, 7)
    atanh, weight = odd(mp.atanh)
    series("ATANH", "atanh(s) = s + s^3 P(s^2), for |s| up to 0.1716.", atanh, weight, 0, 0.02944, 4, 7)
    tail = fit(lambda z: (atanh(z) - mp.mpf(1) / 3) / z, lambda z: z**2, 0, 0.02944, 7, DOUBLE)
    emit("ATANH_TAIL", "atanh(s) = s + s^3 / 3 + s^5 P(s^2), likewise, to more digits than an f64 has.", tail)

    series("SIN", "sin(r) = r + r^3 P(r^2), for |r| up to pi / 2.", *odd(mp.sin), 0, 1.58**2, 4, 8)
    # Found by search: the one narrow window in which the peak is exactly 1 and no argument gives more.
    *leading, last = fit(*odd(mp.sin), 0, 1.58**2, 4, SINGLE)
    emit("FUSED_SIN", "The same for f32 with fused multiply-add.", [*leading, rounded(last - 2.2e-10, SINGLE)])
    series("TAN", "tan(r) = r + r^3 P(r^2), for |r| up to pi / 4.", *odd(mp.tan), 0, 0.79**2, 7, 15)
    series("ASIN", "asin(x) = x + x^3 P(x^2), for |x| up to 1/2.", *odd(mp.asin), 0, 0.25, 5, 12)
    series("ATAN", "atan(x) = x + x^3 P(x^2), for |x| up to 1.", *odd(mp.atan), 0, 1, 8, 20)
    series("SINH", "sinh(x) = x + x^3 P(x^2), for |x| up to 1.", *odd(mp.sinh), 0, 1, 3, 7)

    erf_series = (lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)))
    series("ERF", "erf(x) = x + x P(x^2), for |x| up to 1.", *erf_series, 0, 1, 6, 12)
    forms = log2_erfc(3, 6, SINGLE), log2_erfc(5, 16, DOUBLE)
    emit("LOG2_ERFC", "erf(1 + u) = 1 - 2^P(u), for u from 0 up to 3 in f32, and up to 5 in f64.", *forms)


def digits() -> None:
    ln2 = parts(mp.ln2, 16, SINGLE), parts(mp.ln2, 42, DOUBLE)
    emit("LN_2_PARTS", "ln(2) as a sum. The first part times any exponent is exact.", *ln2)
    emit("PI_PARTS", "Pi as a sum.", parts(mp.pi, *[SINGLE] * 3), parts(mp.pi, *[DOUBLE] * 3))
    short = parts(mp.pi, 33, DOUBLE), parts(mp.pi, 33, 33, 33, DOUBLE)
    emit("SHORT_PI_PARTS", "Pi as a sum of f64 parts. All but the last, times a 20-bit number, are exact.", *short)
    words = ", ".join(f"{int(mp.ldexp(0.5 / mp.pi, 64 * k)) % 2**64:#018x}" for k in range(20))
    print("\n/// The binary digits of 1 / (2 pi), starting with a word for the whole part.")
    print(f"pub(super) const TURNS_PER_RADIAN: [u64; 20] = [{words}];")


if __name__ == "__main__":
    print("//! Made by `fit.py`. Coefficients start with the constant term. A pair is for f32, then for f64.\n")
    print('#![allow(clippy::approx_constant, reason = "fitted values land near well-known ones")]')
    polynomials()
    digits()
