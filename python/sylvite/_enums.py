"""The choices that directives and descriptions take."""

from enum import Enum


class Choice(Enum):
    """An enum whose members convert to `int`, but are not mistaken for one."""

    def __int__(self) -> int:
        return int(self.value)


class TailStrategy(Choice):
    """How a split deals with a last tile that is not full. It never changes the answer or which sizes work."""

    RoundUp = 0
    GuardWithIf = 1
    Predicate = 2
    PredicateLoads = 3
    PredicateStores = 4
    ShiftInwards = 5
    ShiftInwardsAndBlend = 6
    RoundUpAndBlend = 7
    Auto = 8


class LoopAlignStrategy(Choice):
    """Which iterations of two loops run together under `compute_with`."""

    AlignStart = 0
    AlignEnd = 1
    NoAlign = 2
    Auto = 3


class Partition(Choice):
    """Whether a loop gets a separate copy for the iterations that are clear of boundaries."""

    Auto = 0
    Never = 1
    Always = 2


class PrefetchBoundStrategy(Choice):
    """What a prefetch does outside a buffer. A prefetch cannot fault, so all three are the same."""

    Clamp = 0
    GuardWithIf = 1
    NonFaulting = 2


class MemoryType(Choice):
    """Where a function's storage lives. Only the first four exist on a CPU."""

    Auto = 0
    Heap = 1
    Stack = 2
    Register = 3
    GPUShared = 4
    GPUTexture = 5
    LockedCache = 6
    VTCM = 7


class TypeCode(Choice):
    """How the bits of a value are read."""

    Int = 0
    UInt = 1
    Float = 2
    Handle = 3
    BFloat = 4


class ArgumentKind(Choice):
    """What an `Argument` is."""

    InputScalar = 0
    InputBuffer = 1
    OutputBuffer = 2


# One member is called `None`, which a class body cannot spell.
DeviceAPI = Enum(
    "DeviceAPI",
    {"None": 0, "Host": 1, "Default_GPU": 2, "CUDA": 3, "OpenCL": 4, "Metal": 5, "Hexagon": 6, "Vulkan": 9},
)
