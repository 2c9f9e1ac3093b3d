"""Functions, and the directives that say where their values are computed and kept."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from . import _native
from ._arguments import Argument, OutputImageParam
from ._buffer import Buffer, is_array
from ._domain import ExprLike, Loop, RangeLike, fresh_name
from ._enums import MemoryType
from ._native import Callable, Expr, RVar, Var, error
from ._pipeline import Pipeline
from ._stage import LoopLevel, Loops, Stage, spread
from ._target import Target
from ._types import Type, only_type


def _level(where: Func | LoopLevel | None, var: Loop | None) -> _native.Level:
    return where._level if isinstance(where, LoopLevel) else _native.Level.at(where, var, None)


class EvictionKey:
    """Labels what `memoize` keeps. Entries leave the cache only by age, so the label changes nothing."""

    def __init__(self, key: ExprLike | None = None) -> None:
        self.key = Expr(key)


class Func(_native.Func, Loops):
    """A function from integer coordinates to one value or a tuple, defined by `f[x, y] = ...` and then updated.

    `Func([name])` is undefined. `Func(types, dimensions, name)` is too, and its definition must match. `Func(expr)`
    has no axes, and `Func(buffer)` or `Func(image_param)` has that array's values.
    """

    def __new__(cls, origin: Any = None, required_dimensions: int | None = None, name: str = "", **named: Any) -> Func:
        if named:
            origin = named.pop("required_type", None) or named.pop("required_types", None)
            if named:
                raise TypeError(f"Func() takes no argument `{next(iter(named))}`")
        if origin is None or isinstance(origin, str):
            return super().__new__(cls, origin or name or fresh_name("f"))
        if isinstance(origin, _native.Func):
            return super().__new__(cls, origin)
        if isinstance(origin, Type | list | tuple):
            types = [origin] if isinstance(origin, Type) else origin
            rank = None if required_dimensions == -1 else required_dimensions
            return super().__new__(cls, name or fresh_name("f"), types or None, rank)
        origin = Buffer(origin) if is_array(origin) else origin
        if isinstance(origin, _native.Input | _native.Buffer):
            made = super().__new__(cls, f"{origin.name()}_im")
            made[Var("_")] = origin[Var("_")]
        else:
            made = super().__new__(cls, fresh_name("f"))
            made[()] = origin
        return made

    def type(self) -> Type:
        """The type of its one value."""
        return only_type(self.name(), self.types())

    def outputs(self) -> int:
        """How many values it has."""
        return len(self.types())

    @cached_property
    def _definitions(self) -> dict[int, tuple[list[Expr], list[Expr], list[RVar]]]:
        return {}

    def _definition(self, stage: int) -> tuple[list[Expr], list[Expr], list[RVar]]:
        # The parts of one update must share a reduction domain, and each query makes a new one.
        return self._definitions.setdefault(stage, self._parts(stage))

    def _only(self, values: tuple[Expr, ...]) -> Expr:
        only_type(self.name(), self.types())
        return values[0]

    def values(self) -> tuple[Expr, ...]:
        """The right side of its pure definition."""
        return tuple(self._definition(0)[1])

    def value(self) -> Expr:
        """`values` for a function that has one."""
        return self._only(self.values())

    def has_update_definition(self) -> bool:
        """Whether it has been updated."""
        return self.num_update_definitions() > 0

    def update_args(self, idx: int = 0) -> list[Expr]:
        """The left side of an update."""
        return list(self._definition(idx + 1)[0])

    def update_values(self, idx: int = 0) -> tuple[Expr, ...]:
        """The right side of an update."""
        return tuple(self._definition(idx + 1)[1])

    def update_value(self, idx: int = 0) -> Expr:
        """`update_values` for a function that has one."""
        return self._only(self.update_values(idx))

    def rvars(self, idx: int = 0) -> list[RVar]:
        """The reduction variables of an update."""
        return list(self._definition(idx + 1)[2])

    def update(self, idx: int = 0) -> Stage:
        """An update, counted from 0, to be scheduled."""
        if not 0 <= idx < self.num_update_definitions() and not self._is_derived():
            raise error(f"`{self.name()}` has no update {idx}")
        return Stage(self._update(idx))

    def compute_inline(self) -> Func:
        """Computes each value where it is used, and stores none."""
        return self._direct("compute_at", _native.Level.inlined())

    def compute_root(self) -> Func:
        """Computes all that is needed before any consumer starts."""
        return self._direct("compute_at", _native.Level.root())

    def compute_at(
        self,
        f: Func | LoopLevel | None = None,
        var: Loop | None = None,
        *,
        rvar: Loop | None = None,
        loop_level: LoopLevel | None = None,
    ) -> Func:
        """Computes what each iteration of a consumer's loop needs, at the start of that iteration."""
        return self._direct("compute_at", _level(loop_level or f, var if rvar is None else rvar))

    def store_root(self) -> Func:
        """Keeps values for the whole call, so that later iterations reuse what earlier ones computed."""
        return self._direct("store_at", _native.Level.root())

    def store_at(
        self,
        f: Func | LoopLevel | None = None,
        var: Loop | None = None,
        *,
        rvar: Loop | None = None,
        loop_level: LoopLevel | None = None,
    ) -> Func:
        """Keeps values for one iteration of a loop outside the one it is computed at."""
        return self._direct("store_at", _level(loop_level or f, var if rvar is None else rvar))

    def hoist_storage_root(self) -> Func:
        """Allocates once for the whole call, without keeping values any longer."""
        return self._direct("hoist_storage", _native.Level.root())

    def hoist_storage(
        self,
        f: Func | LoopLevel | None = None,
        var: Loop | None = None,
        *,
        rvar: Loop | None = None,
        loop_level: LoopLevel | None = None,
    ) -> Func:
        """Allocates once for each iteration of this loop, without keeping values any longer."""
        return self._direct("hoist_storage", _level(loop_level or f, var if rvar is None else rvar))

    def store_in(self, memory_type: MemoryType) -> Func:
        """Says where its storage lives."""
        return self._direct("store_in", memory_type)

    def fold_storage(self, dim: Var, extent: ExprLike, fold_forward: bool = True) -> Func:
        """Keeps only `extent` coordinates along `dim`, in a circular buffer that works in either direction."""
        return self._direct("fold_storage", dim, extent)

    def reorder_storage(self, *order: Var | Sequence[Var], dims: Sequence[Var] = ()) -> Func:
        """Puts these axes in this order in memory, innermost first."""
        return self._direct("reorder_storage", *spread(order), *dims)

    def align_storage(self, dim: Var, alignment: ExprLike) -> Func:
        """Pads its storage along `dim` to a multiple of a constant."""
        return self._direct("align_storage", dim, alignment)

    def bound_storage(self, dim: Var, extent: ExprLike) -> Func:
        """Gives its storage this extent along `dim`, and refuses a call that needs more."""
        return self._direct("bound_storage", dim, extent)

    def align_bounds(self, var: Var, modulus: ExprLike, remainder: ExprLike = 0) -> Func:
        """Starts its loops over `var` at a coordinate that leaves `remainder` when divided by `modulus`."""
        return self._direct("align_bounds", var, modulus, remainder)

    def align_extent(self, var: Var, modulus: ExprLike) -> Func:
        """Runs its loops over `var` for a multiple of `modulus` iterations."""
        return self._direct("align_bounds", var, modulus)

    def bound(self, var: Var, min: ExprLike, extent: ExprLike) -> Func:
        """Asserts that it is needed only within this range of `var`; for an output, in exactly this range."""
        return self._direct("bound", var, extent, min)

    def bound_extent(self, var: Var, extent: ExprLike) -> Func:
        """Asserts that no more than this extent of `var` is computed at a time; for an output, exactly this extent."""
        return self._direct("bound", var, extent)

    def set_estimate(self, var: Var, min: ExprLike, extent: ExprLike) -> Func:
        """Says what range of `var` is typical. Nothing is required."""
        axes = [axis for axis, own in enumerate(self.args()) if own.same_as(var)]
        if not axes:
            raise error(f"`{self.name()}` has no variable `{var}`")
        self._dim(0, axes[0]).estimate(min, extent)
        return self

    def set_estimates(self, estimates: Iterable[RangeLike]) -> Func:
        """`set_estimate` for each axis."""
        OutputImageParam(self).set_estimates(estimates)
        return self

    def async_(self) -> Func:
        """Computes it on another thread, beside the work that does not need it yet."""
        return self._direct("async")

    def ring_buffer(self, copies: ExprLike) -> Func:
        """Gives hoisted storage this many copies, so that an `async_` function can run an iteration ahead."""
        return self._direct("ring_buffer", copies)

    def memoize(self, eviction_key: EvictionKey | None = None) -> Func:
        """Keeps its values between calls, and reuses them while its region and parameters stay the same."""
        return self._direct("memoize")

    def trace_loads(self) -> Func:
        """Prints each value that is read of it."""
        return self._direct("trace", "Loads")

    def trace_stores(self) -> Func:
        """Prints each value that is computed of it."""
        return self._direct("trace", "Stores")

    def trace_realizations(self) -> Func:
        """Prints the box of each allocation for it."""
        return self._direct("trace", "Realizations")

    def in_(self, f: Func | Sequence[Func] = (), *, fs: Sequence[Func] = ()) -> Func:
        """A function with the same values, which these consumers call in place of it; all, if none is named."""
        return wrapper(self, fs or f, clone=False)

    def clone_in(self, f: Func | Sequence[Func] = (), *, fs: Sequence[Func] = ()) -> Func:
        """A copy of this function and its schedule, which these consumers call in place of it."""
        return wrapper(self, fs or f, clone=True)

    def output_buffers(self) -> list[OutputImageParam]:
        """The arrays that it fills when it is an output, one for each value."""
        return [OutputImageParam(self, value) for value in range(self.outputs())]

    def output_buffer(self) -> OutputImageParam:
        """`output_buffers` for a function that has one value."""
        only_type(self.name(), self.types())
        return OutputImageParam(self)

    @cached_property
    def _pipeline(self) -> Pipeline:
        # Another handle, so that no cycle keeps the compiled code and the inputs alive.
        return Pipeline(Func(self))

    def realize(
        self, sizes: Any = (), target: Target | None = None, *, dst: Any = None, axes: str | None = None
    ) -> Any:
        """As `Pipeline.realize`."""
        return self._pipeline.realize(sizes, target, dst=dst, axes=axes)

    def compile_jit(self, target: Target | None = None) -> None:
        """As `Pipeline.compile_jit`."""
        self._pipeline.compile_jit(target)

    def compile_to_callable(
        self, arguments: Iterable[Any], target: Target | None = None, *, axes: str | None = None
    ) -> Callable:
        """As `Pipeline.compile_to_callable`."""
        return self._pipeline.compile_to_callable(arguments, target, axes=axes)

    def infer_arguments(self) -> list[Argument]:
        """As `Pipeline.infer_arguments`."""
        return self._pipeline.infer_arguments()

    def infer_input_bounds(self, dst: Any, target: Target | None = None) -> None:
        """As `Pipeline.infer_input_bounds`."""
        self._pipeline.infer_input_bounds(dst, target)

    def print_loop_nest(self) -> None:
        """As `Pipeline.print_loop_nest`."""
        self._pipeline.print_loop_nest()

    def __repr__(self) -> str:
        return f"<sylvite.Func '{self.name()}'>"


def wrapper(origin: _native.Func | _native.Input, consumers: Func | Sequence[Func], *, clone: bool) -> Func:
    """What `in_` or `clone_in` returns."""
    return Func(_native.Func._wrap(origin, [consumers] if isinstance(consumers, Func) else consumers, clone))


def funcs(names: str) -> tuple[Func, ...]:
    """An undefined function for each word of `names`."""
    return tuple(map(Func, names.split()))


def lambda_func(*vars_and_value: Any) -> Func:
    """The function of the leading variables whose value is the last argument."""
    *at, value = vars_and_value
    made = Func(fresh_name("lambda_"))
    made[(*at, Var("_"))] = value
    return made
