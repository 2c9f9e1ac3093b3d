"""The types of values."""

from __future__ import annotations

import builtins

from ._enums import TypeCode
from ._native import Expr, cast, error

_PREFIXES = {TypeCode.Int: "i", TypeCode.UInt: "u", TypeCode.Float: "f", TypeCode.BFloat: "bf", TypeCode.Handle: "h"}
_SIGNIFICANT_BITS = {"f16": 11, "bf16": 8, "f32": 24, "f64": 53}


class Type:
    """A kind of number and its width. Values can have only bool and the scalar types of 8 to 64 bits."""

    __slots__ = ("_bits", "_code", "_element", "_lanes")

    def __init__(self, code: TypeCode = TypeCode.Handle, bits: int = 0, lanes: int = 0) -> None:
        self._code, self._bits, self._lanes = code, bits, lanes
        name = "bool" if self.is_bool() else f"{_PREFIXES[code]}{bits}"
        self._element = name if lanes == 1 else None

    def code(self) -> TypeCode:
        """How its bits are read."""
        return self._code

    def bits(self) -> int:
        """The width of one lane."""
        return self._bits

    def bytes(self) -> int:
        """The size of one lane in memory."""
        return (self._bits + 7) // 8

    def lanes(self) -> int:
        """How many lanes it has."""
        return self._lanes

    def with_code(self, code: TypeCode) -> Type:
        """The same width, read another way."""
        return Type(code, self._bits, self._lanes)

    def with_bits(self, bits: int) -> Type:
        """The same kind at another width."""
        return Type(self._code, bits, self._lanes)

    def with_lanes(self, lanes: int) -> Type:
        """The same type with another number of lanes."""
        return Type(self._code, self._bits, lanes)

    def element_of(self) -> Type:
        """The type of one lane."""
        return self.with_lanes(1)

    def is_bool(self) -> bool:
        """Whether it is bool, the unsigned integer of one bit."""
        return self._code is TypeCode.UInt and self._bits == 1

    def is_int(self) -> bool:
        """Whether it is a signed integer."""
        return self._code is TypeCode.Int

    def is_uint(self) -> bool:
        """Whether it is an unsigned integer or bool."""
        return self._code is TypeCode.UInt

    def is_float(self) -> bool:
        """Whether it is any floating-point type."""
        return self._code in (TypeCode.Float, TypeCode.BFloat)

    def is_bfloat(self) -> bool:
        """Whether it is the upper half of an f32."""
        return self._code is TypeCode.BFloat

    def is_handle(self) -> bool:
        """Whether it is a pointer."""
        return self._code is TypeCode.Handle

    def same_handle_type(self, other: Type) -> bool:
        """Whether both point to the same thing. Pointers are untyped, so they do."""
        return True

    def is_scalar(self) -> bool:
        """Whether it has one lane."""
        return self._lanes == 1

    def is_vector(self) -> bool:
        """Whether it does not have one lane."""
        return self._lanes != 1

    def _limits(self) -> tuple[float, float]:
        if self.is_float():
            return -float("inf"), float("inf")
        return (-(1 << self._bits - 1), (1 << self._bits - 1) - 1) if self.is_int() else (0, (1 << self._bits) - 1)

    def min(self) -> Expr:
        """Its least value."""
        return cast(self, self._limits()[0])

    def max(self) -> Expr:
        """Its greatest value."""
        return cast(self, self._limits()[1])

    def is_min(self, value: int) -> bool:
        """Whether `value` is its least."""
        return value == self._limits()[0]

    def is_max(self, value: int) -> bool:
        """Whether `value` is its greatest."""
        return value == self._limits()[1]

    def can_represent(self, other: Type) -> bool:
        """Whether it holds every value of `other` exactly."""
        if self._lanes != other._lanes or self.is_handle() or other.is_handle():
            return self == other
        if other.is_float():
            return self == other or (self.is_float() and self._bits > other._bits)
        least, greatest = other._limits()
        if self.is_float():
            return builtins.max(-least, greatest) <= 1 << _SIGNIFICANT_BITS.get(self.element_of()._element or "", 0)
        return self._limits()[0] <= least and greatest <= self._limits()[1]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        name = "bool" if self.is_bool() and self.is_scalar() else f"{self._code.name.lower()}{self._bits}"
        return f"{name}x{self._lanes}" if self._lanes > 1 else name

    def __repr__(self) -> str:
        return f"<sylvite.Type {self}>"


def Int(bits: int, lanes: int = 1) -> Type:
    """A signed integer type."""
    return Type(TypeCode.Int, bits, lanes)


def UInt(bits: int, lanes: int = 1) -> Type:
    """An unsigned integer type."""
    return Type(TypeCode.UInt, bits, lanes)


def Float(bits: int, lanes: int = 1) -> Type:
    """An IEEE 754 type."""
    return Type(TypeCode.Float, bits, lanes)


def BFloat(bits: int, lanes: int = 1) -> Type:
    """With 16 bits, the upper half of an f32."""
    return Type(TypeCode.BFloat, bits, lanes)


def Bool(lanes: int = 1) -> Type:
    """The type of a condition."""
    return Type(TypeCode.UInt, 1, lanes)


def Handle(lanes: int = 1) -> Type:
    """The type of a pointer, which no value of a pipeline can have."""
    return Type(TypeCode.Handle, 64, lanes)


def only_type(name: str, types: list[Type]) -> Type:
    """The type of a function that must have one value."""
    if len(types) != 1:
        raise error(f"`{name}` has {len(types)} values, so it has no single type")
    return types[0]


_INTEGERS = [kind(bits) for kind in (Int, UInt) for bits in (8, 16, 32, 64)]

ELEMENTS = {each._element: each for each in [Bool(), BFloat(16), Float(16), Float(32), Float(64), *_INTEGERS]}
"""Each type that a value can have, by the name that the compiler has for it."""
