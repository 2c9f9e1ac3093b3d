"""Arrays with coordinates."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

from . import _native
from ._native import error
from ._types import Type, UInt

_Buffer = TypeVar("_Buffer", bound="Buffer")


class BufferDimension:
    """One axis of a `Buffer`, as it was when it was asked for."""

    def __init__(self, min: int, extent: int, stride: int) -> None:
        self._min, self._extent, self._stride = min, extent, stride

    def min(self) -> int:
        """The first coordinate."""
        return self._min

    def max(self) -> int:
        """The last coordinate."""
        return self._min + self._extent - 1

    def extent(self) -> int:
        """How many coordinates there are."""
        return self._extent

    def stride(self) -> int:
        """The distance between neighbours, in elements."""
        return self._stride


def is_array(value: Any) -> bool:
    """Whether `value` is some library's array with at least one axis, as opposed to a number or a list."""
    return getattr(value, "ndim", 0) > 0


def _zeros(
    type: Type,
    sizes: Sequence[int],
    storage_order: Sequence[int] | str | None = None,
    name: str = "",
    *,
    axes: str | None = None,
) -> _native.Buffer:
    made = _native.Buffer._zeros(type, sizes, None if isinstance(storage_order, str) else storage_order, axes)
    made.set_name(storage_order if isinstance(storage_order, str) else name)
    return made


def _borrowed(buffer: Any, name: str = "", reverse_axes: bool = True, *, axes: str | None = None) -> _native.Buffer:
    if isinstance(buffer, _native.Buffer) and (name, reverse_axes, axes) == ("", True, None):
        return buffer
    made = _native.Buffer._borrow(buffer, reverse_axes, axes)
    made.set_name(name)
    return made


class Buffer(_native.Buffer, _native.Exporter):
    """An array whose axes can start at any coordinate. NumPy and DLPack see its memory without a copy.

    `Buffer(array, name="", reverse_axes=True)` shares the memory of any array. The array's last axis is x, the one
    before it y, and so on, unless `axes` names them: `axes="yxc"` reads an interleaved image as `buffer[x, y, c]`.

    `Buffer(type, sizes, [storage_order], name="")` allocates zeros.
    """

    def __new__(cls: type[_Buffer], *args: Any, **options: Any) -> _Buffer:
        if not args and not options:
            return _native.Buffer.__new__(_Undefined, _zeros(UInt(8), [0]))  # type: ignore[return-value]
        allocates = isinstance(args[0], Type) if args else "type" in options
        return _native.Buffer.__new__(cls, (_zeros if allocates else _borrowed)(*args, **options))

    @staticmethod
    def make_scalar(type: Type, name: str = "") -> Buffer:
        """A buffer with no axes, and so one element."""
        return Buffer(type, [], name)

    @staticmethod
    def make_interleaved(type: Type, width: int, height: int, channels: int, name: str = "") -> Buffer:
        """A buffer of (x, y, c) in which the channels of a pixel are neighbours."""
        return Buffer(type, [width, height, channels], [2, 0, 1], name)

    @staticmethod
    def make_with_shape_of(src: Any, name: str = "") -> Buffer:
        """Zeros with the type, coordinates and storage order of `src`."""
        source = Buffer(src)
        dims = source._dims()
        order = sorted(range(len(dims)), key=lambda axis: abs(dims[axis][2]))
        made = Buffer(source.type(), [extent for _, extent, _ in dims], order, name, axes=source._axes())
        made.set_min([min for min, _, _ in dims])
        return made

    def defined(self) -> bool:
        """False only for `Buffer()`."""
        return True

    def dimensions(self) -> int:
        """How many axes it has."""
        return len(self._dims())

    def dim(self, dimension: int) -> BufferDimension:
        """One of its axes."""
        if not 0 <= dimension < self.dimensions():
            raise error(f"a Buffer of {self.dimensions()} axes has no axis {dimension}")
        return BufferDimension(*self._dims()[dimension])

    def _extent(self, axis: int) -> int:
        return self.dim(axis).extent() if axis < self.dimensions() else 1

    def width(self) -> int:
        """The extent of axis 0, or 1 without that axis."""
        return self._extent(0)

    def height(self) -> int:
        """The extent of axis 1, or 1 without that axis."""
        return self._extent(1)

    def channels(self) -> int:
        """The extent of axis 2, or 1 without that axis."""
        return self._extent(2)

    def left(self) -> int:
        """The first x."""
        return self.dim(0).min()

    def right(self) -> int:
        """The last x."""
        return self.dim(0).max()

    def top(self) -> int:
        """The first y."""
        return self.dim(1).min()

    def bottom(self) -> int:
        """The last y."""
        return self.dim(1).max()

    def number_of_elements(self) -> int:
        """The product of its extents."""
        return math.prod(extent for _, extent, _ in self._dims())

    def size_in_bytes(self) -> int:
        """The span of memory from its lowest element to its highest."""
        span = 1 + sum((extent - 1) * abs(stride) for _, extent, stride in self._dims())
        return span * self.type().bytes() if self.number_of_elements() else 0

    def contains(self, coords: Sequence[int]) -> bool:
        """Whether each of `coords` is on its axis."""
        return all(self.dim(axis).min() <= at <= self.dim(axis).max() for axis, at in enumerate(coords))

    def for_each_element(self, f: Callable[[list[int]], object]) -> None:
        """Calls `f` with each point, x fastest."""
        for point in itertools.product(*(range(min, min + extent) for min, extent, _ in reversed(self._dims()))):
            f(list(reversed(point)))

    def copy(self) -> Buffer:
        """A buffer with the same coordinates and values, in new memory."""
        made = Buffer.make_with_shape_of(self, self.name())
        made._copy_from(self)
        return made

    def copy_from(self, source: Any) -> None:
        """Copies the elements of `source` that have coordinates in both."""
        source, shared = Buffer(source), self._view()
        for axis in range(min(self.dimensions(), source.dimensions())):
            own, other = self.dim(axis), source.dim(axis)
            first = max(own.min(), other.min())
            shared._crop(axis, first, max(min(own.max(), other.max()) - first + 1, 0))
        shared._copy_from(source)

    def copy_to_host(self) -> int:
        """Makes the elements readable from Python, which they always are."""
        return 0

    def _view(self) -> Buffer:
        return Buffer(self._alias())

    def _changed(self, change: Callable[..., None], *args: Any, **options: Any) -> Buffer:
        view = self._view()
        change(view, *args, **options)
        return view

    def set_min(self, mins: Sequence[int]) -> None:
        """Renumbers its first axes to start at `mins`."""
        for axis, first in enumerate(mins):
            self._move_to(axis, first)

    def crop(self, dimension: Any = None, min: int = 0, extent: int | None = None, *, rect: Any = None) -> None:
        """Keeps part of one axis, or of each for a list of (min, extent). Elements keep their coordinates."""
        ranges = enumerate(rect or dimension) if extent is None else [(dimension, (min, extent))]
        for axis, (first, count) in ranges:
            self._crop(axis, first, count)

    def translate(self, dimension: Any = None, dx: int | None = None, *, delta: Any = None) -> None:
        """Adds `dx` to the coordinates of one axis, or each of a list to those of its axis."""
        for axis, by in enumerate(delta or dimension) if dx is None else [(dimension, dx)]:
            self._move_to(axis, self.dim(axis).min() + by)

    def transpose(self, d1: Any = None, d2: int | None = None, *, order: Any = None) -> None:
        """Swaps two axes, or moves each axis `i` to the position `order[i]`."""
        places = list(range(self.dimensions()))
        if d2 is None:
            places = list(order or d1)
        else:
            places[d1], places[d2] = places[d2], places[d1]
        if sorted(places) != list(range(self.dimensions())):
            raise error(f"the order {places} does not list each of {self.dimensions()} axes once")
        self._permute([places.index(axis) for axis in range(len(places))])

    def slice(self, dimension: int, pos: int | None = None) -> None:
        """Removes an axis, keeping the elements at `pos` along it, or else at its first coordinate."""
        self._slice(dimension, self.dim(dimension).min() if pos is None else pos)

    def embed(self, dimension: int, pos: int = 0) -> None:
        """Inserts an axis whose one coordinate is `pos`."""
        self._embed(dimension, pos)

    def add_dimension(self) -> None:
        """Appends an axis whose one coordinate is 0."""
        self.embed(self.dimensions())

    def cropped(self, *args: Any, **options: Any) -> Buffer:
        """The same memory after `crop`."""
        return self._changed(Buffer.crop, *args, **options)

    def translated(self, *args: Any, **options: Any) -> Buffer:
        """The same memory after `translate`."""
        return self._changed(Buffer.translate, *args, **options)

    def transposed(self, *args: Any, **options: Any) -> Buffer:
        """The same memory after `transpose`."""
        return self._changed(Buffer.transpose, *args, **options)

    def sliced(self, dimension: int, pos: int | None = None) -> Buffer:
        """The same memory after `slice`."""
        return self._changed(Buffer.slice, dimension, pos)

    def embedded(self, dimension: int, pos: int = 0) -> Buffer:
        """The same memory after `embed`."""
        return self._changed(Buffer.embed, dimension, pos)

    def reverse_axes(self) -> Buffer:
        """The same memory with its axes in the opposite order."""
        return self.transposed(range(self.dimensions())[::-1])

    def __dlpack__(
        self,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if stream is not None or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a Buffer lives on the host")
        return (self.copy() if copy else self)._dlpack(max_version is not None and max_version[0] >= 1)

    def __reduce__(self) -> tuple[Any, ...]:
        dims = self._dims()
        shape = [min for min, _, _ in dims], [extent for _, extent, _ in dims]
        return from_bytes, (self.type(), *shape, self._bytes(), self.name(), self._axes())

    def __repr__(self) -> str:
        return f"<sylvite.Buffer of type {self.type()} shape:{[list(dim) for dim in self._dims()]}>"


def from_bytes(
    type: Type, mins: list[int], extents: list[int], data: bytes, name: str, axes: str | None = None
) -> Buffer:
    """The buffer whose elements, x fastest, are `data`."""
    made = Buffer(_native.Buffer._from_bytes(type, extents, data, axes))
    made.set_min(mins)
    made.set_name(name)
    return made


class _Undefined(Buffer):
    """What `Buffer()` gives, and `ImageParam.get` before anything is set."""

    def defined(self) -> bool:
        return False

    def _dims(self) -> NoReturn:
        raise error("the Buffer is undefined")

    def __repr__(self) -> str:
        return "<sylvite.Buffer, undefined>"
