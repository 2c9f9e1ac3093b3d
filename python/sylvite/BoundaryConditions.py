"""Functions that extend an array or a function beyond a box.

`bounds` has a (min, extent) for each axis, and defaults to an array's own. An axis that is left off the end, or whose
range is `None` or undefined, is not limited.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from . import _native
from ._arguments import given
from ._buffer import Buffer
from ._domain import ExprLike, RangeLike
from ._func import Func

__all__ = ["constant_exterior", "mirror_image", "mirror_interior", "repeat_edge", "repeat_image"]


def _limit(axis: RangeLike | None) -> tuple[ExprLike, ExprLike] | None:
    first, extent = map(given, axis or (None, None))
    if (first is None) != (extent is None):
        raise _native.error("an axis of a boundary condition needs both a first coordinate and an extent, or neither")
    return None if first is None or extent is None else (first, extent)


def _bounded(kind: str, f: Any, bounds: Iterable[RangeLike | None] | None, exterior: Any = None) -> Func:
    source = f if isinstance(f, _native.Func | _native.Input | _native.Buffer) else Buffer(f)
    return Func(_native.Func._bounded(kind, source, None if bounds is None else list(map(_limit, bounds)), exterior))


def constant_exterior(f: Any, exterior: Any, bounds: Iterable[RangeLike | None] | None = None) -> Func:
    """`f` inside the box, and the value or tuple `exterior` outside."""
    return _bounded("constant_exterior", f, bounds, exterior)


def repeat_edge(f: Any, bounds: Iterable[RangeLike | None] | None = None) -> Func:
    """`f` at the nearest point of the box."""
    return _bounded("repeat_edge", f, bounds)


def repeat_image(f: Any, bounds: Iterable[RangeLike | None] | None = None) -> Func:
    """Copies of the box, side by side."""
    return _bounded("repeat_image", f, bounds)


def mirror_image(f: Any, bounds: Iterable[RangeLike | None] | None = None) -> Func:
    """Reflections of the box, in which the edge appears twice."""
    return _bounded("mirror_image", f, bounds)


def mirror_interior(f: Any, bounds: Iterable[RangeLike | None] | None = None) -> Func:
    """Reflections about the edge, which appears once."""
    return _bounded("mirror_interior", f, bounds)
