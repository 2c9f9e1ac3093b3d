"""Every public name of Halide's package is present, or listed here with the reason."""

import fnmatch
import inspect

import pytest
import sylvite

halide = pytest.importorskip("halide")

ABSENT = {
    "ahead-of-time compilation is not bound": """
        *.compile_to *.compile_to_[!c]* *.compile_to_c *.compile_to_conceptual_stmt compile_standalone_runtime
        link_modules main install_dir Module LinkageType OutputFileType StmtOutputFormat ArgInfo*
    """,
    "there is no GPU back end, so all memory is the host's": """
        *.gpu *.gpu_* *.copy_to_device Func.copy_to_host Buffer.*device* Buffer.*host_dirty
    """,
    "there are no autoscheduler plugins": """
        Auto[Ss]cheduler* load_plugin *.apply_autoscheduler *.autoscheduler *.autoscheduler_params
    """,
    "there is no automatic differentiation": "Derivative",
    "C functions that take Halide's own structures cannot be called": """
        *.define_extern *.is_extern *.extern_function_name ExternFuncArgument NameMangling user_context_value
    """,
    "an update stores one element a point": "scatter gather",
    "a Buffer always has memory, and `infer_input_bounds` answers queries": """
        Buffer.allocate Buffer.deallocate Buffer.make_bounds_query
    """,
    "they serve Halide's own debugging tools": "*.add_trace_tag *.debug_to_file Stage.dump_argument_list",
    "they expose Halide's internals": """
        halide_ RDom.domain ArgumentEstimates Argument.argument_estimates Parameter.*estimate* Parameter.*default_value
        Parameter.buffer_constraints Parameter.min_constraint Parameter.extent_constraint Parameter.stride_constraint
        Parameter.memory_type
    """,
    "a generator's field is a declaration, and `generate` sees the ImageParam, Param or Func": """
        InputBuffer.* InputScalar.* OutputBuffer.* OutputScalar.*
    """,
}
PATTERNS = " ".join(ABSENT.values()).split()

# Their attributes belong to each object.
EXAMPLES = {
    "Target": sylvite.Target(),
    "Range": sylvite.Range(0, 1),
    "VarOrRVar": sylvite.VarOrRVar(sylvite.Var()),
    "Argument": sylvite.Argument(sylvite.Param(sylvite.Bool())),
}
OPERATORS = "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()
SPECIAL = {f"__{name}__" for name in [*OPERATORS, *(f"r{name}" for name in OPERATORS)]}
SPECIAL |= {f"__{name}__" for name in "neg invert getitem setitem len call enter exit".split()}


def public(owner):
    return [name for name in dir(owner) if not name.startswith("_") or name in SPECIAL or name[1:] in "0123456789"]


def missing():
    for name in public(halide):
        theirs = getattr(halide, name)
        if not hasattr(sylvite, name):
            yield name
        elif inspect.isclass(theirs) or inspect.ismodule(theirs):
            ours = EXAMPLES.get(name, getattr(sylvite, name))
            ours = next(iter(ours)) if hasattr(theirs, "__members__") else ours
            members = getattr(ours.__class__, "__members__", ())
            yield from (f"{name}.{each}" for each in public(theirs) if not hasattr(ours, each) and each not in members)


def test_each_name_is_present_or_listed():
    assert [name for name in missing() if not any(fnmatch.fnmatchcase(name, each) for each in PATTERNS)] == []


def test_nothing_is_listed_needlessly():
    names = list(missing())
    assert [each for each in PATTERNS if not fnmatch.filter(names, each)] == []


def test_everything_public_has_a_docstring():
    owners = [getattr(sylvite, name) for name in sylvite.__all__]
    members = [getattr(each, name) for each in owners if inspect.isclass(each) for name in dir(each) if name[0] != "_"]
    assert [each for each in owners + members if callable(each) and not inspect.getdoc(each)] == []


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda f: f.hexagon(), "Hexagon"),
        (lambda f: f.realize([1], sylvite.Target("host-hvx")), "Hexagon"),
        (lambda f: f.realize([1], sylvite.Target("host-cuda")), "GPU"),
        (sylvite.propagate_adjoints, "automatic differentiation"),
    ],
)
def test_what_is_not_supported_says_so(action, message):
    x = sylvite.Var("x")
    with pytest.raises(sylvite.HalideError, match=message):
        action(sylvite.lambda_func(x, x))
