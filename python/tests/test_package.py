"""The package as it is installed, its stubs, its documentation and the benchmark's workloads."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sylvite

ROOT = Path(__file__).parents[2]


def test_the_bundled_llvm_is_the_one_that_is_loaded():
    package = Path(sylvite.__file__).parent
    if not Path("/proc/self/maps").exists() or not any(package.glob("libLLVM*")):
        pytest.skip("needs Linux, and a wheel that was built with a toolchain that has libLLVM")
    assert sylvite.evaluate(1) == 1
    assert f"{package.resolve()}/libLLVM" in Path("/proc/self/maps").read_text()
    assert (package / "LICENSE-LLVM").exists()


def test_the_stubs_name_what_the_extension_module_has():
    stubs = Path(sylvite.__file__).with_name("_native.pyi").read_text()
    assert set(re.findall(r"^(?:def|class) (\w+)", stubs, re.MULTILINE)) == set(sylvite._native.__all__) - {
        "__version__"
    }


def test_a_typical_script_passes_a_type_checker(tmp_path):
    script = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[1]
    done = subprocess.run([sys.executable, "-m", "mypy", "--strict", "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()


@pytest.mark.parametrize("page", ["python.md", "from-halide.md"])
def test_the_examples_in_the_docs_run(page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {"__name__": "docs"})


@pytest.mark.parametrize("path", sorted((ROOT / "bench/workloads").glob("*.py")), ids=lambda path: path.stem)
def test_a_workload_agrees_with_halide(path):
    workload, results = runpy.run_path(str(path)), []
    photo = np.random.default_rng(0).uniform(0.004, 1, (3, 240, 320)).astype(np.float32)
    for hl in (sylvite, pytest.importorskip("halide")):
        (output, parameters), (arguments, out) = workload["define"](hl, True), workload["data"](photo)
        output.compile_to_callable(parameters)(*arguments, out)
        results.append(out.astype(np.float64))
    wrong = ~(np.abs(results[0] - results[1]) <= workload.get("TOLERANCE", 0))
    assert wrong.mean() <= workload.get("OUTLIERS", 0)
