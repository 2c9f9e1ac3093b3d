"""Turns a script into a test that it gives the same results on Halide and on Sylvite."""

import enum
import importlib

import numpy as np
import pytest

_pictures = []


def plain(hl, value):
    """`value` in terms that do not depend on the package."""
    if isinstance(value, hl.Buffer):
        return [value.dim(axis).min() for axis in range(value.dimensions())], np.array(value)
    if isinstance(value, list | tuple):
        return [plain(hl, item) for item in value]
    if isinstance(value, hl.Type):
        return str(value)
    return value.name if isinstance(value, enum.Enum) or hasattr(type(value), "__members__") else value


def assert_same(ours, theirs, where):
    if isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs), where
        for position, pair in enumerate(zip(ours, theirs)):
            assert_same(*pair, f"{where}[{position}]")
    elif np.asarray(theirs).dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, rtol=2e-5, atol=2e-6, err_msg=where, strict=True)
    else:
        np.testing.assert_array_equal(ours, theirs, err_msg=where, strict=True)


def same_on_both(script):
    """`script(hl, x, y, c)` is a generator of results."""

    def test():
        packages = [importlib.import_module("sylvite"), pytest.importorskip("halide")]
        ours, theirs = ([plain(hl, each) for each in script(hl, *hl.vars("x y c"))] for hl in packages)
        assert theirs
        assert_same(ours, theirs, "result")

    return test


def picture(dtype=np.uint8, shape=(3, 19, 37)):
    # Halide does not keep an array alive for a pipeline that reads it.
    _pictures.append((np.random.default_rng(5).random(shape) * 255).astype(dtype))
    return _pictures[-1]


def fails(hl, action):
    try:
        action()
    except hl.HalideError:
        return True
    return False
