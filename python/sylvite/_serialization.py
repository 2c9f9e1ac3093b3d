"""Saving pipelines: `.syl` text in a JSON document, with the buffers that it reads. Pickling uses the same form."""

from __future__ import annotations

import binascii
import os
from collections.abc import Mapping, Sequence
from typing import Any

from . import _native
from ._arguments import ImageParam, Param, Parameter, from_handle
from ._buffer import from_bytes
from ._func import Func
from ._native import Callable, error
from ._pipeline import Pipeline

_FORMAT = "sylvite pipeline 1"

Document = dict[str, Any]
Source = bytes | str | os.PathLike[str]


def _value(argument: Param | ImageParam) -> Any:
    """What is set on an argument, as plain data."""
    if isinstance(argument, Param):
        return argument._get()
    buffer = argument.get()
    if not buffer.defined():
        return None
    mins, extents = ([dim[field] for dim in buffer._dims()] for field in (0, 1))
    return {"mins": mins, "extents": extents, "bytes": binascii.b2a_base64(buffer._bytes(), newline=False).decode()}


def _restore(argument: Param | ImageParam, value: Any) -> None:
    if isinstance(argument, Param):
        argument.set(value)
    else:
        data = binascii.a2b_base64(value["bytes"])
        argument.set(from_bytes(argument.type(), value["mins"], value["extents"], data, argument.name()))


def _document(text: str, arguments: Sequence[Param | ImageParam], requirements: int, saved: Sequence[bool]) -> Document:
    described = [
        {"name": each.name(), "embedded": _native.is_embedded(each), "value": _value(each) if save else None}
        for each, save in zip(arguments, saved, strict=True)
    ]
    return {"format": _FORMAT, "text": text, "requirements": requirements, "arguments": described}


def _rebuild(document: Document) -> Pipeline:
    requirements = document["requirements"]
    handle = _native.Pipeline.parse(document["text"], "<serialized pipeline>", requirements)
    outputs = handle.outputs()
    pipeline = Pipeline(map(Func, outputs[requirements:]))
    pipeline._requirements, pipeline._handle = outputs[:requirements], handle
    for argument, described in zip(pipeline._arguments(), document["arguments"], strict=True):
        if described["value"] is not None:
            _restore(argument, described["value"])
        if described["embedded"]:
            _native.embed(argument)
    return pipeline


def _load(source: Source) -> tuple[Pipeline, list[tuple[str, Param | ImageParam]]]:
    """The pipeline, and what its callers pass under the names that they had when it was saved."""
    import json  # It would be a good part of the package's import time.

    if not isinstance(source, bytes):
        with open(source, "rb") as file:
            source = file.read()
    try:
        document = json.loads(source)
        if document["format"] != _FORMAT:
            raise error(f"the pipeline was saved as `{document['format']}`, but this version reads `{_FORMAT}`")
        pipeline = _rebuild(document)
        named = zip(document["arguments"], pipeline._arguments(), strict=True)
        return pipeline, [(described["name"], each) for described, each in named if not described["embedded"]]
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as cause:
        raise error("the data is not a pipeline that Sylvite serialized") from cause


def serialize_pipeline(
    pipeline: Pipeline, filename: str | os.PathLike[str] | None = None, *, get_params: bool | None = None
) -> Any:
    """The algorithm, the schedule and the buffers that expressions read, as bytes or else written to a file.

    With `get_params`, a dict of the pipeline's `Parameter`s by name is returned too.
    """
    import json

    arguments = pipeline._arguments()
    embedded = [_native.is_embedded(each) for each in arguments]
    data = json.dumps(_document(pipeline.to_text(), arguments, len(pipeline._requirements), embedded)).encode()
    params = {each.name(): Parameter(each) for each in arguments if not _native.is_embedded(each)}
    if filename is None:
        return (data, params) if get_params else data
    with open(filename, "wb") as file:
        file.write(data)
    return params if get_params else None


def deserialize_parameters(data: Source) -> dict[str, Parameter]:
    """A new `Parameter` for each thing that the callers of a serialized pipeline pass, by name."""
    return {name: Parameter(each) for name, each in _load(data)[1]}


def deserialize_pipeline(data: Source, user_params: Mapping[str, Any] | None = None) -> Pipeline:
    """The pipeline in these bytes or this file. It uses each of `user_params` for its parameter of that name.

    The data is a program, and may use `unsafe_promise_clamped` and `allow_race_conditions`: load only what you trust.
    """
    pipeline, passed = _load(data)
    for name, own in passed:
        if user_params and name in user_params:
            wanted, given = Parameter(own), Parameter(user_params[name])
            if any(ask(wanted) != ask(given) for ask in (Parameter.is_buffer, Parameter.type, Parameter.dimensions)):
                raise error(f"the parameter given for `{name}` has another type or rank than the pipeline's")
            _native.stand_for(own, given._origin)
    return pipeline


def reduce_pipeline(pipeline: Pipeline) -> tuple[Any, ...]:
    """How to pickle a pipeline, with all that is set on its parameters."""
    arguments = pipeline._arguments()
    return _rebuild, (_document(pipeline.to_text(), arguments, len(pipeline._requirements), [True] * len(arguments)),)


def reduce_callable(
    state: tuple[str, list[_native.Param | _native.Input], int, int], options: tuple[str, str | None]
) -> tuple[Any, ...]:
    """How to pickle a callable. Unpickling compiles it again."""
    text, handles, passed, requirements = state
    saved = [position >= passed for position in range(len(handles))]
    return _recompile, (_document(text, [from_handle(each) for each in handles], requirements, saved), passed, *options)


def _recompile(document: Document, passed: int, target: str, axes: str | None) -> Callable:
    pipeline = _rebuild(document)
    # The text already says which products are fused.
    return pipeline._handle.compile(pipeline._arguments()[:passed], target, False, axes)
