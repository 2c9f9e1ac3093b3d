"""Generators: classes that build a pipeline from options, for a target."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any, ClassVar

from . import _native
from ._domain import ExprLike
from ._func import Func
from ._generator_fields import GeneratorParam, InputBuffer, InputScalar, OutputBuffer, Port
from ._native import error
from ._pipeline import Pipeline
from ._target import Target
from ._types import Type

CONTEXTS: ContextVar[tuple[GeneratorContext, ...]] = ContextVar("sylvite generator contexts", default=())

# Each name's class, and the options that an alias presets.
_REGISTRY: dict[str, tuple[type[Generator], Mapping[str, Any]]] = {}


class GeneratorContext:
    """The target of the generators that are made inside a `with` block."""

    def __init__(self, target: Target) -> None:
        self._target = target

    def target(self) -> Target:
        """Its target."""
        return self._target

    def __enter__(self) -> GeneratorContext:
        CONTEXTS.set((*CONTEXTS.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        CONTEXTS.set(CONTEXTS.get()[:-1])

    def __repr__(self) -> str:
        return f"<sylvite.GeneratorContext {self._target}>"


def active_generator_context() -> GeneratorContext:
    """The context of the innermost `with` block."""
    if not CONTEXTS.get():
        raise error("no GeneratorContext is active; use `with GeneratorContext(target):`")
    return CONTEXTS.get()[-1]


class Generator:
    """The base that `@generator` gives a class. That declares its fields as attributes, and defines `generate`."""

    _name: ClassVar[str] = "generator"

    def __init__(self, generator_params: Mapping[str, Any] | None = None) -> None:
        self._context = active_generator_context()
        self._options = dict(generator_params or {})
        self._ports: dict[str, Port] = {}
        self._arguments: list[Any] = []
        self._requirements: list[tuple[Any, ...]] = []
        self._pipeline: Pipeline | None = None
        self._configuring = False
        fields = {name: field for base in reversed(type(self).__mro__) for name, field in vars(base).items()}
        for name, field in fields.items():
            if isinstance(field, GeneratorParam | Port) and hasattr(Generator, name):
                raise error(f"a generator's field cannot be called `{name}`")
            if isinstance(field, Port):
                self._ports[name] = field
            elif isinstance(field, GeneratorParam):
                given = name in self._options
                setattr(self, name, field._parse(name, self._options.pop(name)) if given else field._default)

    def configure(self) -> None:
        """Override this to call `add_input` or `add_output`, as the options require."""

    def generate(self) -> None:
        """Override this to define and schedule the outputs."""
        raise error(f"the generator `{self._name}` has no `generate` method")

    def context(self) -> GeneratorContext:
        """The context that it was made in."""
        return self._context

    def target(self) -> Target:
        """The target of its context."""
        return self._context.target()

    def natural_vector_size(self, type: Type) -> int:
        """How many values of a type fill one of the target's vector registers."""
        return self.target().natural_vector_size(type)

    def using_autoscheduler(self) -> bool:
        """False: no context names an autoscheduler. A generator that gives no directive is scheduled anyway."""
        return False

    def allow_out_of_order_inputs_and_outputs(self) -> bool:
        """True: fields may be declared in any order, and a call always passes the inputs first."""
        return True

    def add_requirement(self, condition: ExprLike, *message: ExprLike | str) -> None:
        """As `Pipeline.add_requirement`, for what `compile_to_callable` returns."""
        self._requirements.append((condition, *message))

    def add_input(self, name: str, io: InputBuffer | InputScalar) -> None:
        """Adds an input after the declared ones. Only `configure` may do so."""
        self._add(name, io)

    def add_output(self, name: str, io: OutputBuffer) -> None:
        """Adds an output after the declared ones. Only `configure` may do so."""
        self._add(name, io)

    def _add(self, name: str, port: Port) -> None:
        if not self._configuring:
            raise error(f"`{name}` can be added only in `configure`")
        if hasattr(self, name):
            raise error(f"the generator `{self._name}` already has a `{name}`")
        self._ports[name] = port
        setattr(self, name, port)

    def _inputs_by_name(self, args: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
        names = [name for name, port in self._ports.items() if not isinstance(port, OutputBuffer)]
        if len(args) > len(names) or set(named) != set(names[len(args) :]):
            raise error(f"the generator `{self._name}` takes each of ({', '.join(names)}) once")
        return {**dict(zip(names, args, strict=False)), **named}

    def _build(self, given: tuple[tuple[Any, ...], dict[str, Any]] | None) -> Pipeline:
        """Runs `configure` and `generate`, with these inputs or else with new parameters."""
        with self._context:
            self._configuring = True
            self.configure()
            self._configuring = False
            inputs = {} if given is None else self._inputs_by_name(*given)
            for name, port in self._ports.items():
                if isinstance(port, InputBuffer | InputScalar):
                    self._arguments.append(port._make(name, self._options, inputs.get(name)))
                    setattr(self, name, self._arguments[-1])
                elif isinstance(port, OutputBuffer):
                    setattr(self, name, port._make(name, self._options))
            if self._options:
                raise error(f"the generator `{self._name}` has no option `{next(iter(self._options))}`")
            self.generate()
        outputs = {name: getattr(self, name) for name, port in self._ports.items() if isinstance(port, OutputBuffer)}
        for name, output in outputs.items():
            if not isinstance(output, Func) or not output.defined():
                raise error(f"the generator `{self._name}` does not define its output `{name}`")
        pipeline = Pipeline(outputs.values())
        for requirement in self._requirements:
            pipeline.add_requirement(*requirement)
        return pipeline

    @classmethod
    def call(cls, *args: Any, generator_params: Mapping[str, Any] | None = None, **named: Any) -> Any:
        """Builds it on these inputs as part of a larger pipeline, and returns its output `Func` or a tuple of them."""
        outputs = cls(generator_params)._build((args, named)).outputs()
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def compile_to_callable(self) -> _native.Callable:
        """Something to call with its inputs and then its outputs."""
        self._pipeline = self._pipeline or self._build(None)
        return self._pipeline.compile_to_callable(self._arguments, self.target())


def generator(name: str = "") -> Callable[[type], type[Generator]]:
    """Makes a class a `Generator`, and registers it under `name` or else its own."""

    def decorate(cls: type) -> type[Generator]:
        bases = (cls,) if issubclass(cls, Generator) else (cls, Generator)
        own = {"_name": name or cls.__name__, "__module__": cls.__module__, "__doc__": cls.__doc__}
        made: type[Generator] = type(cls.__name__, bases, {**own, "__qualname__": cls.__qualname__})
        _REGISTRY[made._name] = made, {}
        return made

    return decorate


def alias(**presets: Mapping[str, Any]) -> Callable[[type[Generator]], type[Generator]]:
    """Registers a generator under more names, each with some options set. It goes above `@generator`."""

    def decorate(cls: type[Generator]) -> type[Generator]:
        if not issubclass(cls, Generator):
            raise error("@alias must come above @generator")
        _REGISTRY.update({name: (cls, options) for name, options in presets.items()})
        return cls

    return decorate


def create_callable_from_generator(
    target: Target | GeneratorContext, name: str, generator_params: Mapping[str, Any] | None = None
) -> _native.Callable:
    """Compiles the generator that is registered as `name`."""
    if name not in _REGISTRY:
        raise error(f"no generator is called `{name}`; there are {sorted(_REGISTRY)}")
    cls, presets = _REGISTRY[name]
    with target if isinstance(target, GeneratorContext) else GeneratorContext(target):
        return cls({**presets, **(generator_params or {})}).compile_to_callable()
