"""What a pipeline is called with: scalars, input arrays, and the shapes of inputs and outputs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from ._buffer import Buffer
from ._domain import ExprLike, RangeLike, fresh_name
from ._enums import ArgumentKind, MemoryType
from ._native import Expr, error
from ._types import Type

if TYPE_CHECKING:
    from ._func import Func

_Image = TypeVar("_Image", bound="OutputImageParam")


class Param(_native.Param):
    """A number or bool that each call passes: `Param(type, [name], [value])`."""

    def __new__(cls, type: Type | _native.Param, name: Any = None, value: float | None = None) -> Param:
        if not isinstance(name, str | None):
            name, value = None, name
        made = super().__new__(cls, type, name or fresh_name("p"))
        if value is not None:
            made.set(value)
        return made

    def min_value(self) -> Expr:
        """The least value that a call may pass; undefined without a limit."""
        return Expr(self._limit(False))

    def max_value(self) -> Expr:
        """The greatest value that a call may pass; undefined without a limit."""
        return Expr(self._limit(True))

    def set_min_value(self, value: ExprLike | None) -> None:
        """Refuses calls that pass less than a constant."""
        self._set_limit(False, given(value))

    def set_max_value(self, value: ExprLike | None) -> None:
        """Refuses calls that pass more than a constant."""
        self._set_limit(True, given(value))

    def set_range(self, min: ExprLike | None, max: ExprLike | None) -> None:
        """Sets both limits."""
        self.set_min_value(min)
        self.set_max_value(max)

    def set_estimate(self, value: float) -> None:
        """Says what is typical. Sylvite plans with the values of a call, so it only checks that the type fits."""
        Param(self.type(), value)

    def parameter(self) -> Parameter:
        """It, in the form that serialization uses."""
        return Parameter(self)

    def __repr__(self) -> str:
        return f"<sylvite.Param '{self.name()}' type {self.type()}>"


def given(value: ExprLike | None) -> ExprLike | None:
    """`value`, or `None` in place of the undefined `Expr()`."""
    return None if isinstance(value, Expr) and not value.defined() else value


class Dimension:
    """One axis of an input or an output. A call that breaks a constraint on it is refused."""

    def __init__(self, axes: Callable[[int], _native.Dimension], axis: int) -> None:
        self._axes, self._axis = axes, axes(axis)

    def dim(self, dimension: int) -> Dimension:
        """Another axis of the same array."""
        return Dimension(self._axes, dimension)

    def min(self) -> Expr:
        """The first coordinate."""
        return self._axis.get("min")

    def extent(self) -> Expr:
        """How many coordinates there are."""
        return self._axis.get("extent")

    def max(self) -> Expr:
        """The last coordinate."""
        return self.min() + (self.extent() - 1)

    def stride(self) -> Expr:
        """The distance between neighbours, in elements."""
        return self._axis.get("stride")

    def _constrain(self, field: str, equals: ExprLike | None) -> Dimension:
        # Nothing is constrained to begin with, so `Expr()` has nothing to lift.
        if (value := given(equals)) is not None:
            self._axis.constrain(field, value)
        return self

    def set_min(self, min: ExprLike | None) -> Dimension:
        """Requires this first coordinate."""
        return self._constrain("min", min)

    def set_extent(self, extent: ExprLike | None) -> Dimension:
        """Requires this extent."""
        return self._constrain("extent", extent)

    def set_stride(self, stride: ExprLike | None) -> Dimension:
        """Requires this stride."""
        return self._constrain("stride", stride)

    def set_bounds(self, min: ExprLike | None, extent: ExprLike | None) -> Dimension:
        """Requires this first coordinate and extent."""
        return self.set_min(min).set_extent(extent)

    def set_estimate(self, min: ExprLike, extent: ExprLike) -> Dimension:
        """Says what is typical. Nothing is required."""
        self._axis.estimate(min, extent)
        return self


class OutputImageParam:
    """The shape of an array that a call passes. `Func.output_buffer` gives one, and an `ImageParam` is one."""

    _alignment = 0

    def __init__(self, func: Func, value: int = 0) -> None:
        self._func, self._value = func, value

    def name(self) -> str:
        """The function's name, and which of several values this is."""
        return f"{self._func.name()}.{self._value}" if self._func.outputs() > 1 else self._func.name()

    def type(self) -> Type:
        """The type of its elements."""
        return self._func.types()[self._value]

    def dimensions(self) -> int:
        """How many axes it has."""
        return self._func.dimensions()

    def _dim(self, axis: int) -> _native.Dimension:
        return self._func._dim(self._value, axis)

    def defined(self) -> bool:
        """Whether it stands for an array, which it always does."""
        return True

    def dim(self, dimension: int) -> Dimension:
        """One of its axes."""
        if not 0 <= dimension < self.dimensions():
            raise error(f"`{self.name()}` has {self.dimensions()} axes, so it has no axis {dimension}")
        return Dimension(self._dim, dimension)

    def width(self) -> Expr:
        """The extent of axis 0."""
        return self.dim(0).extent()

    def height(self) -> Expr:
        """The extent of axis 1."""
        return self.dim(1).extent()

    def channels(self) -> Expr:
        """The extent of axis 2."""
        return self.dim(2).extent()

    def left(self) -> Expr:
        """The first x."""
        return self.dim(0).min()

    def right(self) -> Expr:
        """The last x."""
        return self.dim(0).max()

    def top(self) -> Expr:
        """The first y."""
        return self.dim(1).min()

    def bottom(self) -> Expr:
        """The last y."""
        return self.dim(1).max()

    def set_estimates(self: _Image, estimates: Iterable[RangeLike]) -> _Image:
        """Says what range is typical for each axis."""
        for axis, (first, extent) in enumerate(estimates):
            self.dim(axis).set_estimate(first, extent)
        return self

    def host_alignment(self) -> int:
        """The alignment in bytes that was promised, or else that of an element."""
        return self._alignment or self.type().bytes()

    def set_host_alignment(self: _Image, bytes: int) -> _Image:
        """Promises an alignment. Generated code does not depend on one, so no call is refused for it."""
        self._alignment = bytes
        return self

    def store_in(self: _Image, memory_type: MemoryType) -> _Image:
        """Says where the array lives, which can only be ordinary memory."""
        if memory_type not in (MemoryType.Auto, MemoryType.Heap):
            raise error(f"`{self.name()}` is the caller's memory, so it cannot be stored in {memory_type}")
        return self

    def parameter(self) -> Parameter:
        """It, in the form that serialization uses."""
        return Parameter(self)


class ImageParam(_native.Input, OutputImageParam):
    """An array that each call passes: `ImageParam(type, dimensions, [name])`."""

    def __new__(cls, type: Type | _native.Input | Buffer, dimensions: int = 0, name: str = "") -> ImageParam:
        return super().__new__(cls, type, dimensions, name or fresh_name("p"))

    def __init__(self, type: Type | _native.Input | Buffer, dimensions: int = 0, name: str = "") -> None:
        """`__new__` does the work. This only keeps the base class from asking for a function."""

    def set(self, array: Any, *, axes: str | None = None) -> None:
        """Gives it the array that `realize` passes, without a copy. `axes` is as for `Buffer`."""
        buffer = Buffer(array, axes=axes)
        if buffer.defined() and (buffer.type(), buffer.dimensions()) != (self.type(), self.dimensions()):
            wanted, found = (f"{each.dimensions()} axes of {each.type()}" for each in (self, buffer))
            raise error(f"`{self.name()}` has {wanted}, but the array given has {found}")
        self._bind(buffer if buffer.defined() else None)

    def get(self) -> Buffer:
        """The buffer that was set, or else an undefined one."""
        bound = self._bound()
        return Buffer() if bound is None else Buffer(bound)

    def reset(self) -> None:
        """Forgets the buffer that was set."""
        self._bind(None)

    def in_(self, consumers: Func | Sequence[Func] = ()) -> Func:
        """A function with the same values, which `consumers` read in place of it; all of them if none is named."""
        from ._func import wrapper

        return wrapper(self, consumers, clone=False)

    def trace_loads(self) -> None:
        """Prints each element that is read of it, as a load of its wrapper `in_()`."""
        self.in_().compute_root().trace_loads()

    def __repr__(self) -> str:
        return f"<sylvite.ImageParam '{self.name()}', dims: {self.dimensions()}, type: {self.type()}>"


def from_handle(handle: _native.Param | _native.Input) -> Param | ImageParam:
    """The full class for what the extension module returns."""
    return Param(handle) if isinstance(handle, _native.Param) else ImageParam(handle)


class Parameter:
    """A `Param` or `ImageParam` behind one interface: `Parameter(type, is_buffer, dimensions, [name])`."""

    def __init__(self, origin: Any = None, is_buffer: bool = False, dimensions: int = 0, name: str = "") -> None:
        if isinstance(origin, Type):
            origin = ImageParam(origin, dimensions, name) if is_buffer else Param(origin, name)
        self._origin: Any = origin._origin if isinstance(origin, Parameter) else origin

    def _as(self, kind: Any) -> Any:
        if not isinstance(self._origin, kind):
            raise error(f"the Parameter is not a {kind.__name__}")
        return self._origin

    def defined(self) -> bool:
        """False only for `Parameter()`."""
        return self._origin is not None

    def name(self) -> str:
        """Its name."""
        return str(self._origin.name())

    def type(self) -> Type:
        """Its type, or that of its elements."""
        return Argument(self._as(OutputImageParam if self.is_buffer() else Param)).type

    def is_buffer(self) -> bool:
        """Whether it is an array."""
        return isinstance(self._origin, OutputImageParam)

    def dimensions(self) -> int:
        """How many axes it has."""
        return int(self._origin.dimensions()) if self.is_buffer() else 0

    def same_as(self, other: Parameter) -> bool:
        """Whether both stand for one parameter."""
        own, theirs = self._origin, other._origin
        passed = all(isinstance(each, Param | ImageParam) for each in (own, theirs))
        return _native.same_argument(own, theirs) if passed else own is theirs

    def scalar(self) -> float:
        """The value that was set, or else 0."""
        return Param._get(self._as(Param))

    def scalar_expr(self) -> Expr:
        """`scalar` as a constant."""
        return _native.cast(self.type(), self.scalar())

    def set_scalar(self, value: float) -> None:
        """As `Param.set`."""
        self._as(Param).set(value)

    def buffer(self) -> Buffer:
        """As `ImageParam.get`."""
        return ImageParam.get(self._as(ImageParam))

    def set_buffer(self, buffer: Any) -> None:
        """As `ImageParam.set`."""
        self._as(ImageParam).set(buffer)

    def min_value(self) -> Expr:
        """As `Param.min_value`."""
        return Param.min_value(self._as(Param))

    def max_value(self) -> Expr:
        """As `Param.max_value`."""
        return Param.max_value(self._as(Param))

    def set_min_value(self, expr: ExprLike) -> None:
        """As `Param.set_min_value`."""
        self._as(Param).set_min_value(expr)

    def set_max_value(self, expr: ExprLike) -> None:
        """As `Param.set_max_value`."""
        self._as(Param).set_max_value(expr)

    def set_min_constraint(self, dim: int, expr: ExprLike) -> None:
        """As `Dimension.set_min`."""
        self._as(OutputImageParam).dim(dim).set_min(expr)

    def set_extent_constraint(self, dim: int, expr: ExprLike) -> None:
        """As `Dimension.set_extent`."""
        self._as(OutputImageParam).dim(dim).set_extent(expr)

    def set_stride_constraint(self, dim: int, expr: ExprLike) -> None:
        """As `Dimension.set_stride`."""
        self._as(OutputImageParam).dim(dim).set_stride(expr)

    def host_alignment(self) -> int:
        """As `ImageParam.host_alignment`."""
        return OutputImageParam.host_alignment(self._as(OutputImageParam))

    def set_host_alignment(self, bytes: int) -> None:
        """As `ImageParam.set_host_alignment`."""
        self._as(OutputImageParam).set_host_alignment(bytes)

    def store_in(self, memory_type: MemoryType) -> None:
        """As `ImageParam.store_in`."""
        self._as(OutputImageParam).store_in(memory_type)

    def __repr__(self) -> str:
        return f"<sylvite.Parameter '{self.name()}' type {self.type()}>" if self.defined() else "<sylvite.Parameter>"


class Argument:
    """Describes a `Param`, `ImageParam` or `Buffer`, and stands for it in a list of arguments."""

    def __init__(self, origin: Param | OutputImageParam | Buffer) -> None:
        self._origin = origin
        self.name, self.type = origin.name(), origin.type()
        self.dimensions = 0 if isinstance(origin, Param) else origin.dimensions()
        self.kind = ArgumentKind.InputScalar if isinstance(origin, Param) else ArgumentKind.InputBuffer
        if not isinstance(origin, Param | ImageParam | Buffer):
            self.kind = ArgumentKind.OutputBuffer

    def __repr__(self) -> str:
        return f"<sylvite.Argument '{self.name}'>"
