"""Facts about the target as constants. That is the active generator's target, or else the environment's."""

from ._generator import CONTEXTS
from ._native import Expr
from ._target import Target, get_jit_target_from_environment
from ._target_names import TargetArch, TargetFeature, TargetOS
from ._types import Type


def _target() -> Target:
    contexts = CONTEXTS.get()
    return contexts[-1].target() if contexts else get_jit_target_from_environment()


def target_arch_is(arch: TargetArch) -> Expr:
    """Whether the target has this architecture."""
    return Expr(_target().arch is arch)


def target_os_is(os: TargetOS) -> Expr:
    """Whether the target has this operating system."""
    return Expr(_target().os is os)


def target_bits() -> Expr:
    """The width of the target's pointers."""
    return Expr(_target().bits)


def target_has_feature(feature: TargetFeature) -> Expr:
    """Whether the target has this feature."""
    return Expr(_target().has_feature(feature))


def target_natural_vector_size(type: Type) -> Expr:
    """How many values of a type fill one of the target's vector registers."""
    return Expr(_target().natural_vector_size(type))
