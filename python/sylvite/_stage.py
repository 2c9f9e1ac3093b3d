"""The directives that arrange the loops of one definition. Each is checked when the pipeline is compiled."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from . import _native
from ._domain import ExprLike, Loop
from ._enums import LoopAlignStrategy, Partition, PrefetchBoundStrategy, TailStrategy
from ._native import Var, error

if TYPE_CHECKING:
    from ._func import Func

_Self = TypeVar("_Self", bound="Loops")

_ALIGNMENTS = {"AlignStart": "Start", "AlignEnd": "End", "NoAlign": "None", "Auto": "Auto"}


def spread(items: tuple[Any, ...]) -> Sequence[Any]:
    """The items of a method that takes either one list or several arguments."""
    return items[0] if len(items) == 1 and isinstance(items[0], list | tuple) else items


class LoopLevel:
    """A place in the loop nest. `LoopLevel()` can be used in directives first, and `set` before compiling."""

    def __init__(self, func: Func | None = None, var: Loop | None = None, stage_index: int = -1) -> None:
        self._level = _native.Level()
        if func is not None:
            self._level.set(_native.Level.at(func, var, None if stage_index < 0 else stage_index))

    @staticmethod
    def _of(level: _native.Level) -> LoopLevel:
        made = LoopLevel()
        made._level.set(level)
        return made

    @staticmethod
    def root() -> LoopLevel:
        """Outside every loop."""
        return LoopLevel._of(_native.Level.root())

    @staticmethod
    def inlined() -> LoopLevel:
        """Wherever the value is used."""
        return LoopLevel._of(_native.Level.inlined())

    def set(self, other: LoopLevel) -> None:
        """Moves this level, and so every directive that uses it, to where `other` is."""
        self._level.set(other._level)

    def stage_index(self) -> int:
        """The stage whose loop it is, or -1 for each that has the loop."""
        stage = self._level.stage()
        return -1 if stage is None else stage

    def __repr__(self) -> str:
        return f"<sylvite.LoopLevel {self._level}>"


class Loops(_native.Stage):
    """What a `Stage` shares with a `Func`, whose loops are those of its pure definition."""

    def split(
        self: _Self, old: Loop, outer: Loop, inner: Loop, factor: ExprLike, tail: TailStrategy = TailStrategy.Auto
    ) -> _Self:
        """Replaces the loop `old` by `outer`, and `inner` of `factor` iterations inside it."""
        return self._direct("split", old, outer, inner, factor, tail)

    def fuse(self: _Self, inner: Loop, outer: Loop, fused: Loop) -> _Self:
        """Replaces two loops by one, which takes the place of `inner`."""
        return self._direct("fuse", inner, outer, fused)

    def rename(self: _Self, old_name: Loop, new_name: Loop) -> _Self:
        """Gives a loop another name."""
        return self._direct("rename", old_name, new_name)

    def reorder(self: _Self, *order: Loop | Sequence[Loop], vars: Sequence[Loop] = ()) -> _Self:
        """Puts these loops in this order, innermost first, in the places that they occupy."""
        return self._direct("reorder", *spread(order), *vars)

    def tile(self: _Self, *args: Any, tail: TailStrategy = TailStrategy.Auto, **named: Any) -> _Self:
        """Splits several loops, and puts all the inner loops inside all the outer ones.

        It takes `(x, y, xo, yo, xi, yi, xfactor, yfactor)` or the lists `(previous, outers, inners, factors)`, and
        then a tail strategy. Without the outer names, the outer loops keep the old ones.
        """
        keywords = "x y xo yo xi yi xfactor yfactor previous outers inners factors".split()
        given = [*args, *(named.pop(keyword) for keyword in keywords if keyword in named)]
        if given and isinstance(given[-1], TailStrategy):
            tail = given.pop()
        lists = given if len(given) < 5 else [given[start : start + 2] for start in range(0, len(given), 2)]
        if named or len(lists) not in (3, 4) or len({len(each) for each in lists}) != 1:
            raise error("`tile` needs, for each loop, its name, optionally an outer name, an inner name and a factor")
        old, (outer, inner, factors) = lists[0], lists[-3:]
        for names_and_factor in zip(old, outer, inner, factors, strict=True):
            self._direct("split", *names_and_factor, tail)
        return self.reorder(*inner, *outer)

    def _run(self: _Self, how: str, var: Loop, factor: ExprLike | None, tail: TailStrategy) -> _Self:
        return self._direct("run", how, var) if factor is None else self._direct("run", how, var, factor, tail)

    def serial(self: _Self, var: Loop) -> _Self:
        """Runs a loop's iterations one after another."""
        return self._direct("run", "Serial", var)

    def parallel(
        self: _Self, var: Loop, task_size: ExprLike | None = None, tail: TailStrategy = TailStrategy.Auto
    ) -> _Self:
        """Runs a loop on several threads, in tasks of `task_size` iterations."""
        return self._run("Parallel", var, task_size, tail)

    def vectorize(
        self: _Self, var: Loop, factor: ExprLike | None = None, tail: TailStrategy = TailStrategy.Auto
    ) -> _Self:
        """Runs `factor` iterations at a time in vectors; without one, the whole loop, whose extent must be bounded."""
        return self._run("Vectorized", var, factor, tail)

    def unroll(self: _Self, var: Loop, factor: ExprLike | None = None, tail: TailStrategy = TailStrategy.Auto) -> _Self:
        """Runs `factor` iterations at a time as copies of the body; without one, the whole loop."""
        return self._run("Unrolled", var, factor, tail)

    def partition(self: _Self, var: Loop, partition_policy: Partition) -> _Self:
        """Says whether a loop gets a separate copy for the iterations that are clear of boundaries."""
        return self._direct("partition", partition_policy, var)

    def never_partition(self: _Self, vars: Sequence[Loop]) -> _Self:
        """`partition` with `Partition.Never` for each of these loops."""
        for var in vars:
            self.partition(var, Partition.Never)
        return self

    def always_partition(self: _Self, vars: Sequence[Loop]) -> _Self:
        """`partition` with `Partition.Always` for each of these loops."""
        for var in vars:
            self.partition(var, Partition.Always)
        return self

    def never_partition_all(self: _Self) -> _Self:
        """`partition` with `Partition.Never` for every loop."""
        return self._direct("partition", Partition.Never)

    def always_partition_all(self: _Self) -> _Self:
        """`partition` with `Partition.Always` for every loop."""
        return self._direct("partition", Partition.Always)

    def atomic(self: _Self, override_associativity_test: bool = False) -> _Self:
        """Lets the reduction loops of an associative, commutative update be parallel or vectorized."""
        return self._direct("atomic", override_associativity_test)

    def stream_stores(self: _Self) -> _Self:
        """Writes results past the cache, where whole aligned vectors are stored."""
        return self._direct("stream_stores")

    def specialize(self, condition: ExprLike) -> Stage:
        """A separate schedule for calls in which `condition` holds. It starts as a copy of this one."""
        return Stage(self._specialize(condition))

    def specialize_fail(self, message: str) -> None:
        """Refuses a call that meets none of the conditions given to `specialize`."""
        self._direct("specialize_fail", message)

    def compute_with(
        self: _Self,
        stage: Loops | LoopLevel | None = None,
        var: Any = None,
        align: LoopAlignStrategy | Sequence[tuple[Loop, LoopAlignStrategy]] = LoopAlignStrategy.Auto,
        *,
        loop_level: LoopLevel | None = None,
    ) -> _Self:
        """Shares the loops from the outermost down to `var` with a stage of an independent function."""
        other = loop_level or stage
        if isinstance(other, LoopLevel):
            level, align = other._level, align if var is None else var
        else:
            level = _native.Stage._level(other, var)  # type: ignore[arg-type]
        strategies = {align} if isinstance(align, LoopAlignStrategy) else {strategy for _, strategy in align}
        if len(strategies) > 1:
            raise error("`compute_with` aligns all the shared loops in one way")
        return self._direct("compute_with", level, _ALIGNMENTS[strategies.pop().name] if strategies else "Auto")

    def prefetch(
        self: _Self,
        func: _native.Func | _native.Input,
        at: Loop,
        from_: Loop,
        offset: ExprLike = 1,
        strategy: PrefetchBoundStrategy = PrefetchBoundStrategy.GuardWithIf,
    ) -> _Self:
        """In each iteration of `at`, starts to fetch what will be read of `func` when `from_` is `offset` greater."""
        return self._direct("prefetch", func, at, from_, offset)

    def hexagon(self, x: Loop | None = None) -> NoReturn:
        """Raises an error: Sylvite does not target Hexagon."""
        raise error("Hexagon is not supported")


class Stage(Loops):
    """One definition of a function, or one specialization of it, to be scheduled."""

    def name(self) -> str:
        """The function's name, and which update this is."""
        func, index = self._place()
        return f"{func}.update({index - 1})" if index else func

    def rfactor(self, r: Any = None, v: Var | None = None, *, preserved: Any = None) -> Func:
        """Splits an associative update in two, and returns the function that does the first part.

        That has a partial result for each value of the reduction loop `r`, which becomes its coordinate `v`. A list
        of such pairs preserves several loops.
        """
        from ._func import Func

        return Func(self._rfactor([(r, v)] if v is not None else [tuple(pair) for pair in preserved or r]))

    def unscheduled(self) -> None:
        """Says that this stage is left unscheduled on purpose. Sylvite never warns of that, so nothing changes."""
