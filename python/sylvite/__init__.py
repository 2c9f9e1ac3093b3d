"""Sylvite is a language and compiler for image and array pipelines.

    import sylvite as hl

    x, y = hl.vars("x y")
    ramp = hl.Func("ramp")
    ramp[x, y] = x + 10 * y
    assert ramp.realize([4, 3])[3, 2] == 23

A script for Halide's Python package runs with that one import changed.
"""

from . import BoundaryConditions
from ._arguments import Argument, Dimension, ImageParam, OutputImageParam, Param, Parameter
from ._buffer import Buffer, BufferDimension
from ._domain import Range, RDom, VarOrRVar, vars
from ._enums import (
    ArgumentKind,
    DeviceAPI,
    LoopAlignStrategy,
    MemoryType,
    Partition,
    PrefetchBoundStrategy,
    TailStrategy,
    TypeCode,
)
from ._func import Func, funcs, lambda_func
from ._functions import (
    Tuple,
    argmax,
    argmin,
    evaluate,
    evaluate_may_gpu,
    likely_if_innermost,
    maximum,
    minimum,
    print,
    product,
    propagate_adjoints,
    sum,
)
from ._native import (
    Callable,
    Expr,
    FuncRef,
    FuncTupleElementRef,
    HalideError,
    RVar,
    Var,
    __version__,
    abs,
    absd,
    acos,
    acosh,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    bf16,
    cast,
    ceil,
    clamp,
    concat_bits,
    cos,
    cosh,
    count_leading_zeros,
    count_trailing_zeros,
    div_round_to_zero,
    erf,
    exp,
    extract_bits,
    f16,
    f32,
    f64,
    fast_cos,
    fast_exp,
    fast_inverse,
    fast_inverse_sqrt,
    fast_log,
    fast_pow,
    fast_sin,
    floor,
    fract,
    halving_add,
    halving_sub,
    hypot,
    i8,
    i8_sat,
    i16,
    i16_sat,
    i32,
    i32_sat,
    i64,
    i64_sat,
    is_finite,
    is_inf,
    is_nan,
    lerp,
    likely,
    log,
    logical_not,
    max,
    min,
    mod_round_to_zero,
    mul_add,
    mul_shift_right,
    mux,
    popcount,
    pow,
    print_when,
    random_float,
    random_int,
    random_uint,
    reinterpret,
    require,
    round,
    rounding_halving_add,
    rounding_mul_shift_right,
    rounding_shift_left,
    rounding_shift_right,
    saturating_add,
    saturating_cast,
    saturating_sub,
    select,
    sin,
    sinh,
    sqrt,
    strict_float,
    tan,
    tanh,
    trunc,
    u8,
    u8_sat,
    u16,
    u16_sat,
    u32,
    u32_sat,
    u64,
    u64_sat,
    undef,
    unsafe_promise_clamped,
    widen_right_add,
    widen_right_mul,
    widen_right_sub,
    widening_add,
    widening_mul,
    widening_shift_left,
    widening_shift_right,
    widening_sub,
)
from ._pipeline import Pipeline
from ._stage import LoopLevel, Stage
from ._target import (
    Target,
    get_host_target,
    get_jit_target_from_environment,
    get_target_from_environment,
    host_supports_target_device,
    target_feature_for_device_api,
)
from ._target_names import TargetArch, TargetFeature, TargetOS, TargetProcessorTune
from ._types import BFloat, Bool, Float, Handle, Int, Type, UInt

_ = Var("_")
"""The placeholder, which stands for as many of `_0`, `_1` and so on as make the axes add up."""

_0, _1, _2, _3, _4, _5, _6, _7, _8, _9 = map(Var.implicit, range(10))
