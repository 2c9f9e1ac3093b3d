"""The free functions that are short forms of others."""

from __future__ import annotations

from typing import Any, NoReturn

from . import _native
from ._domain import ExprLike, RDom
from ._func import Func
from ._native import Expr, error


class Tuple(tuple[Expr, ...]):
    """Several values at one point. A plain tuple or list serves as well."""

    __slots__ = ()

    def __new__(cls, values: Any) -> Tuple:
        return super().__new__(cls, _native.tuple_of(values))


def _reduce(kind: str, args: tuple[Any, ...], rdom: RDom | None, expr: Any, name: str | Func | None) -> list[Expr]:
    given = list(args)
    if given and isinstance(given[-1], str | Func):
        name = given.pop()
    if expr is None and given:
        expr = given.pop()
    if rdom is None and given:
        rdom = given.pop()
    if given or expr is None:
        raise TypeError(f"`{kind}` takes an optional RDom, a value and an optional name")
    return _native.reduce(kind, name if isinstance(name, Func) else Func(name or kind), rdom, expr)


def sum(*args: Any, rdom: RDom | None = None, expr: Any = None, name: str | Func | None = None) -> Expr:
    """`sum([rdom], expr, [name])`: the sum of `expr` over the domain, added in order.

    The domain defaults to the one that `expr` uses. An undefined `Func` in place of the name is made to do the work,
    and can then be scheduled.
    """
    return _reduce("sum", args, rdom, expr, name)[0]


def product(*args: Any, rdom: RDom | None = None, expr: Any = None, name: str | Func | None = None) -> Expr:
    """The product over a domain. The arguments are as for `sum`."""
    return _reduce("product", args, rdom, expr, name)[0]


def minimum(*args: Any, rdom: RDom | None = None, expr: Any = None, name: str | Func | None = None) -> Expr:
    """The least value in a domain. The arguments are as for `sum`."""
    return _reduce("minimum", args, rdom, expr, name)[0]


def maximum(*args: Any, rdom: RDom | None = None, expr: Any = None, name: str | Func | None = None) -> Expr:
    """The greatest value in a domain. The arguments are as for `sum`."""
    return _reduce("maximum", args, rdom, expr, name)[0]


def argmin(*args: Any, rdom: RDom | None = None, expr: Any = None, name: str | Func | None = None) -> tuple[Expr, ...]:
    """The coordinates of the first least value in a domain, then that value. The arguments are as for `sum`."""
    return tuple(_reduce("argmin", args, rdom, expr, name))


def argmax(*args: Any, rdom: RDom | None = None, expr: Any = None, name: str | Func | None = None) -> tuple[Expr, ...]:
    """The coordinates of the first greatest value in a domain, then that value. The arguments are as for `sum`."""
    return tuple(_reduce("argmax", args, rdom, expr, name))


def print(*parts: ExprLike | str) -> Expr:
    """The first value among `parts`. Each time it is computed, all of them are printed."""
    return _native.print_when(True, *parts)


def likely_if_innermost(a: ExprLike) -> Expr:
    """The same as `likely`."""
    return _native.likely(a)


def memoize_tag(result: ExprLike, *keys: ExprLike) -> Expr:
    """`result`. What `memoize` keeps is found by all that it depends on, so `keys` add nothing."""
    return Expr(result)


def evaluate(expr: Any) -> Any:
    """The value of an expression or tuple that uses no variable."""
    func = Func("evaluate")
    func[()] = expr
    result = func.realize()
    values = tuple(buffer[()] for buffer in (result if isinstance(result, tuple) else [result]))
    return values if len(values) > 1 or isinstance(expr, tuple) else values[0]


def evaluate_may_gpu(expr: Any) -> Any:
    """The same as `evaluate`: every back end gives the same value."""
    return evaluate(expr)


def propagate_adjoints(*args: Any, **options: Any) -> NoReturn:
    """Raises an error: Sylvite does not differentiate."""
    raise error("automatic differentiation is not supported")
