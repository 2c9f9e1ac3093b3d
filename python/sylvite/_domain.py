"""Ranges, reduction domains and the names of loops."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from . import _native
from ._buffer import Buffer, is_array
from ._native import Expr, Operand, RVar, Var

ExprLike: TypeAlias = "Operand | int | float"

_counter = itertools.count()


def fresh_name(prefix: str) -> str:
    """A name for something that the user did not name."""
    return f"{prefix}{next(_counter)}"


class Range:
    """A first coordinate and an extent. A pair serves as well."""

    def __init__(self, *ends: Any) -> None:
        first, extent = ends[0] if len(ends) == 1 else ends or (None, None)
        self.min, self.extent = Expr(first), Expr(extent)

    def __iter__(self) -> Iterator[Expr]:
        return iter((self.min, self.extent))


RangeLike: TypeAlias = "Range | tuple[ExprLike, ExprLike] | list[ExprLike]"


def pairs(ranges: Iterable[RangeLike]) -> list[tuple[ExprLike, ExprLike]]:
    """Each range as a tuple."""
    return [(first, extent) for first, extent in ranges]


class RDom(_native.RDom):
    """A box of points, x innermost, that an update visits in order.

    It is made from a list of (min, extent), or from a buffer or input whose every point it covers.
    """

    def __new__(cls, region: Any = (), name: str = "") -> RDom:
        if is_array(region):
            region = Buffer(region)
        if hasattr(region, "dim"):
            axes = [region.dim(axis) for axis in range(region.dimensions())]
            region = [(axis.min(), axis.extent()) for axis in axes]
        return super().__new__(cls, pairs(region), name or fresh_name("r"))

    def defined(self) -> bool:
        """False only for `RDom()`."""
        return self.dimensions() > 0

    @property
    def x(self) -> RVar:
        """The variable of axis 0."""
        return self._axis(0)

    @property
    def y(self) -> RVar:
        """The variable of axis 1."""
        return self._axis(1)

    @property
    def z(self) -> RVar:
        """The variable of axis 2."""
        return self._axis(2)

    @property
    def w(self) -> RVar:
        """The variable of axis 3."""
        return self._axis(3)


class VarOrRVar:
    """The name of a loop: `VarOrRVar(var)` or `VarOrRVar(name, is_rvar)`."""

    def __init__(self, var: Var | RVar | RDom | str, is_rvar: bool = False) -> None:
        if isinstance(var, str):
            var = RVar(var) if is_rvar else Var(var)
        self._var = RVar(var) if isinstance(var, RDom) else var
        self._loop = self._var.name()
        self.is_rvar = isinstance(self._var, RVar)

    def name(self) -> str:
        """The loop's name."""
        return self._loop

    @property
    def var(self) -> Var:
        """It as a `Var`."""
        return Var(self._loop)

    @property
    def rvar(self) -> RVar:
        """It as an `RVar`."""
        return self._var if isinstance(self._var, RVar) else RVar(self._loop)


Loop: TypeAlias = "Var | RVar | RDom | VarOrRVar"


def vars(names: str) -> tuple[Var, ...]:
    """A variable for each word of `names`."""
    return tuple(map(Var, names.split()))
