"""Compiling and running."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from . import _native
from ._arguments import Argument, ImageParam, Param, from_handle
from ._buffer import Buffer
from ._domain import ExprLike
from ._native import Callable, error
from ._target import Target, compiler_target, is_strict

if TYPE_CHECKING:
    from ._func import Func


def _is_size(item: Any) -> bool:
    # Of NumPy's values, only its scalars can be hashed.
    return hasattr(item, "__index__") and item.__hash__ is not None


def _is_sizes(request: Any) -> bool:
    return isinstance(request, list | tuple | range) and all(map(_is_size, request))


class Pipeline:
    """One or more output functions, computed together. It sees their later definitions and schedules too."""

    def __init__(self, outputs: Func | Iterable[Func] = ()) -> None:
        self._outputs: list[Func] = [outputs] if isinstance(outputs, _native.Func) else list(outputs)
        self._requirements: list[_native.Func] = []
        self._handle = _native.Pipeline(self._outputs, 0, None)

    def defined(self) -> bool:
        """False only for `Pipeline()`."""
        return bool(self._outputs)

    def outputs(self) -> list[Func]:
        """Its output functions."""
        return list(self._outputs)

    def get_func(self, index: int) -> Func:
        """One of the functions that it computes, each of which comes after those that it calls."""
        from ._func import Func

        funcs = self._handle.funcs()
        if not 0 <= index < len(funcs):
            raise error(f"the pipeline has {len(funcs)} functions, so it has no function {index}")
        return Func(funcs[index])

    def add_requirement(self, condition: ExprLike, *message: ExprLike | str) -> None:
        """Makes a call fail with `message` unless `condition`, which may use parameters and shapes, holds."""
        check = _native.Func("requirement")
        check[()] = _native.require(condition, True, *message)
        self._requirements.append(check)
        self._handle = _native.Pipeline([*self._requirements, *self._outputs], len(self._requirements), self._handle)

    def _arguments(self) -> list[Param | ImageParam]:
        return [from_handle(handle) for handle in self._handle.arguments()]

    def infer_arguments(self) -> list[Argument]:
        """What a caller must pass: the inputs, then the scalars, each in order of name."""
        passed = [each for each in self._arguments() if not _native.is_embedded(each)]
        return [Argument(each) for each in sorted(passed, key=lambda each: (isinstance(each, Param), each.name()))]

    def compile_jit(self, target: Target | None = None) -> None:
        """Checks the algorithm and the schedule now, and keeps the result for `realize`."""
        self._handle.current(compiler_target(target), is_strict(target))

    def invalidate_cache(self) -> None:
        """Drops what `realize` has compiled. Changes are noticed without this."""
        self._handle.forget()

    def compile_to_callable(
        self, arguments: Iterable[Any], target: Target | None = None, *, axes: str | None = None
    ) -> Callable:
        """Something to call with `arguments` and then the outputs.

        `axes` names the axes, as for `Buffer`, of each plain array of that rank that is passed.
        """
        listed = [each._origin if isinstance(each, Argument) else each for each in arguments]
        return self._handle.compile(listed, compiler_target(target), is_strict(target), axes)

    def realize(
        self, sizes: Any = (), target: Target | None = None, *, dst: Any = None, axes: str | None = None
    ) -> Any:
        """Computes the outputs, with the values and arrays that were set on the parameters.

        Given sizes, it returns a new `Buffer`, or a tuple of them for several values. Given an array or `Buffer`, or
        a list of them, it fills those. `axes` is as for `Buffer`.
        """
        if target is None and dst is None and axes is None and isinstance(sizes, Buffer):
            # A loop over small buffers spends more in the general case below than in the pipeline.
            return self._handle.current(None, False)(sizes)
        call = self._handle.current(compiler_target(target), is_strict(target))
        if dst is None and _is_sizes(sizes):
            made = [Buffer(type, sizes, axes=axes) for output in self._outputs for type in output.types()]
            call(*made)
            return made[0] if len(made) == 1 else tuple(made)
        request = sizes if dst is None else dst
        arrays = request if isinstance(request, list | tuple) else [request]
        return call(*(arrays if axes is None else [Buffer(array, axes=axes) for array in arrays]))

    def infer_input_bounds(self, dst: Any, target: Target | None = None) -> None:
        """Sets each input that has no array to zeros that cover what is read for these sizes or output buffers."""
        if _is_sizes(dst):
            boxes = [[(0, size) for size in dst] for output in self._outputs for _ in output.types()]
        else:
            buffers: Sequence[Any] = dst if isinstance(dst, list | tuple) else [dst]
            boxes = [[(first, extent) for first, extent, _ in Buffer(each)._dims()] for each in buffers]
        needs = self._handle.needs([[] for _ in self._requirements] + boxes, compiler_target(target))
        inputs = [each for each in self._arguments() if isinstance(each, ImageParam)]
        for image, box in zip(inputs, needs, strict=True):
            if not image.get().defined():
                buffer = Buffer(image.type(), [extent for _, extent in box])
                buffer.set_min([first for first, _ in box])
                image.set(buffer)

    def print_loop_nest(self) -> None:
        """Prints the loops that the schedule gives, to standard error."""
        sys.stderr.write(self._handle.loop_nest())

    def to_text(self) -> str:
        """Its algorithm and schedule as `.syl` text."""
        return self._handle.text()

    def __reduce__(self) -> tuple[Any, ...]:
        from ._serialization import reduce_pipeline

        return reduce_pipeline(self)

    def __repr__(self) -> str:
        return f"<sylvite.Pipeline {[output.name() for output in self._outputs]}>"
