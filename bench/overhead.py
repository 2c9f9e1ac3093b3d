#!/usr/bin/env python3
"""Times what Python pays beyond a pipeline's work, on Halide and on Sylvite: importing, and calls on 4x4 arrays."""

import importlib
import subprocess
import sys
import timeit

import numpy as np

ENGINES = ["halide", "sylvite"]


def import_milliseconds(engine: str) -> float:
    script = f"import numpy, time; start = time.perf_counter(); import {engine}; print(time.perf_counter() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(5)) * 1e3


def call_microseconds(engine: str) -> dict[str, float]:
    hl = importlib.import_module(engine)
    x, y, scaled = hl.Var("x"), hl.Var("y"), hl.Func("scaled")
    image, gain = hl.ImageParam(hl.Float(32), 2, "image"), hl.Param(hl.Float(32), "gain", 2.0)
    scaled[x, y] = image[x, y] * gain
    call = scaled.compile_to_callable([image, gain])
    source, result = np.ones((4, 4), np.float32), np.ones((4, 4), np.float32)
    source_buffer, result_buffer = hl.Buffer(source), hl.Buffer(result)
    image.set(source_buffer)
    cases = {
        "callable on NumPy arrays": lambda: call(source, 2.0, result),
        "callable on Buffers": lambda: call(source_buffer, 2.0, result_buffer),
        "realize into a Buffer": lambda: scaled.realize(result_buffer),
        "realize with sizes": lambda: scaled.realize([4, 4]),
        "one operator": lambda: x + 1,
    }
    return {name: min(timeit.repeat(case, number=5000, repeat=40)) / 5000 * 1e6 for name, case in cases.items()}


def main() -> None:
    print(f"{'':32}{ENGINES[0]:>9}{ENGINES[1]:>9}")
    print(f"{'import, after NumPy (ms)':32}" + "".join(f"{import_milliseconds(engine):9.1f}" for engine in ENGINES))
    peer, ours = map(call_microseconds, ENGINES)
    for name in peer:
        print(f"{name + ' (us)':32}{peer[name]:9.2f}{ours[name]:9.2f}")


if __name__ == "__main__":
    main()
