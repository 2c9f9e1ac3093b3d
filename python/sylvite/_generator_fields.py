"""What a generator class declares: its options, inputs and outputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from . import _native
from ._arguments import ImageParam, Param
from ._buffer import Buffer
from ._func import Func
from ._native import Operand, error
from ._types import ELEMENTS, Type


def parse_type(value: Type | str) -> Type:
    """The type of a name such as `uint8`."""
    for each in ELEMENTS.values():
        if str(each) == str(value).strip():
            return each
    raise error(f"`{value}` is not a type")


class GeneratorParam:
    """An option with a default. In `configure` and `generate`, the attribute is the option's plain value."""

    def __init__(self, value: Any) -> None:
        self._default = value

    def _parse(self, name: str, value: Any) -> Any:
        """`value` as the kind of thing that the default is. Text is parsed."""
        kind = type(self._default)
        try:
            if kind is Type:
                return parse_type(value)
            if kind is bool:
                return {"true": True, "false": False, "1": True, "0": False}[str(value).lower()]
            return kind(value) if kind in (int, float) and isinstance(value, str | int) else value
        except (KeyError, ValueError):
            raise error(f"the option `{name}` takes a {kind.__name__}, but is given {value!r}") from None


class Port:
    """An input or output. What it leaves as `None` comes from the options `name.type` and `name.dim`."""

    def __init__(self, types: Type | Sequence[Type] | None, dimensions: int | None) -> None:
        self._types = None if types is None else [types] if isinstance(types, Type) else list(types)
        self._dimensions = None if dimensions == -1 else dimensions

    def _settled(self, name: str, options: dict[str, Any]) -> tuple[list[Type] | None, int | None]:
        """Its types and rank. It takes its own entries out of `options`."""
        types, rank = options.pop(f"{name}.type", None), options.pop(f"{name}.dim", None)
        if types is not None:
            listed = types if isinstance(types, list | tuple) else str(types).split(",")
            types = [parse_type(each) for each in listed]
        rank = None if rank is None else int(rank)
        for declared, option in ((self._types, types), (self._dimensions, rank)):
            if None not in (declared, option) and declared != option:
                raise error(f"`{name}` is declared with {declared}, so an option cannot give it {option}")
        return types or self._types, self._dimensions if rank is None else rank


def _unspecified(name: str, option: str) -> Exception:
    return error(f"the input `{name}` has no {option}; declare it, or set the option `{name}.{option}`")


class InputBuffer(Port):
    """An input array. In `generate`, the attribute is an `ImageParam`, or the `Func` that `call` was given."""

    def __init__(self, type: Type | None, dimensions: int | None) -> None:
        super().__init__(type, dimensions)

    def _make(self, name: str, options: dict[str, Any], value: Any) -> ImageParam | Func:
        types, rank = self._settled(name, options)
        if value is None:
            if types is None or rank is None:
                raise _unspecified(name, "type" if types is None else "dim")
            return ImageParam(types[0], rank, name)
        made = value if isinstance(value, ImageParam | Func) else ImageParam(Buffer(value))
        found = made.types() if isinstance(made, Func) else [made.type()]
        if types not in (None, found) or rank not in (None, made.dimensions()):
            raise error(f"the input `{name}` is declared with another type or rank than {made!r} has")
        return made


class InputScalar(Port):
    """An input number. In `generate`, the attribute is a `Param`, or the expression that `call` was given."""

    def __init__(self, type: Type | None) -> None:
        super().__init__(type, 0)

    def _make(self, name: str, options: dict[str, Any], value: Any) -> Operand:
        types, _ = self._settled(name, options)
        if isinstance(value, Operand):
            if types not in (None, [found := _native.Expr(value).type()]):
                raise error(f"the input `{name}` is declared with another type than {found}")
            return value
        if types is None and value is None:
            raise _unspecified(name, "type")
        made = Param(types[0] if types else _native.Expr(value).type(), name, value)
        if value is not None:
            _native.embed(made)
        return made


class OutputBuffer(Port):
    """An output array. In `generate`, the attribute is the `Func` to define."""

    def _make(self, name: str, options: dict[str, Any]) -> Func:
        types, rank = self._settled(name, options)
        return Func(types or [], rank, name)


class OutputScalar(OutputBuffer):
    """An output with no axes."""

    def __init__(self, types: Type | Sequence[Type] | None) -> None:
        super().__init__(types, 0)
