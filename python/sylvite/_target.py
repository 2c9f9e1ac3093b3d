"""Descriptions of machines, and how they map onto the few that the compiler tells apart."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from typing import Any

from ._enums import DeviceAPI
from ._native import HalideError, describe_target, error
from ._target_names import TargetArch, TargetFeature, TargetOS, TargetProcessorTune
from ._types import ELEMENTS, Type

_F = TargetFeature

# Each level includes those before it.
_X86_LEVELS = [
    [_F.SSE41],
    [_F.AVX],
    [_F.F16C, _F.FMA, _F.AVX2],
    [_F.AVX512, _F.AVX512_Skylake],
    [_F.AVX512_Cannonlake, _F.AVX512_Zen4],
]
_INSTRUCTIONS = {feature for level in _X86_LEVELS for feature in level} | {_F.AVX512_Zen5, _F.AVX512_SapphireRapids}
_DEVICES = {"CUDA": _F.CUDA, "OpenCL": _F.OpenCL, "Metal": _F.Metal, "Vulkan": _F.Vulkan, "Hexagon": _F.HVX}
_GPUS = {_F.CUDA, _F.OpenCL, _F.Metal, _F.Vulkan, _F.D3D12Compute, _F.WebGPU}
_HEXAGON = {feature for feature in _F if feature.value.startswith(("hvx", "hexagon"))}

# These ask for something that would not happen. The features that are not listed only permit something.
_REFUSED = {
    **dict.fromkeys(_GPUS, "there is no GPU back end"),
    **dict.fromkeys(_HEXAGON, "Hexagon is not supported"),
    **dict.fromkeys([_F.Profile, _F.ProfileByTimer], "there is no profiler"),
    **dict.fromkeys([_F.ASAN, _F.MSAN, _F.TSAN, _F.SanitizerCoverage], "generated code is not instrumented"),
    **dict.fromkeys([_F.FuzzFloatStores, _F.CheckUnsafePromises], "generated code is not instrumented"),
    **dict.fromkeys(
        [_F.TraceLoads, _F.TraceStores, _F.TraceRealizations, _F.TracePipeline], "trace each function by its own method"
    ),
}

_WORDS: dict[str, Enum | int] = {
    **{member.value: member for kind in (TargetOS, TargetArch, TargetProcessorTune, _F) for member in kind},
    "32": 32,
    "64": 64,
    "0": 0,
}


class Target:
    """A machine to compile for: `Target()`, `Target("host")` or `Target(os, arch, bits, [tune], [features])`."""

    def __init__(self, *parts: Any) -> None:
        self.os, self.arch, self.bits = TargetOS.OSUnknown, TargetArch.ArchUnknown, 0
        self.processor_tune = TargetProcessorTune.TuneGeneric
        self._features: set[TargetFeature] = set()
        if len(parts) == 1 and isinstance(parts[0], str):
            self._parse(parts[0])
        else:
            for part in parts:
                self._take(part)

    def _take(self, part: Any) -> None:
        if isinstance(part, TargetOS):
            self.os = part
        elif isinstance(part, TargetArch):
            self.arch = part
        elif isinstance(part, TargetProcessorTune):
            self.processor_tune = part
        elif isinstance(part, int):
            self.bits = part
        else:
            self.set_features([part] if isinstance(part, TargetFeature) else part)

    def _parse(self, name: str) -> None:
        words = (name or "host").split("-")
        parts = [_WORDS.get(word) for word in words]
        if not any(isinstance(part, TargetArch) for part in parts):
            host = _described("host")
            self.os, self.arch, self.bits = host.os, host.arch, host.bits
            self._features = host._features if words[0] == "host" else set()
        for position, (word, part) in enumerate(zip(words, parts, strict=True)):
            if part is not None:
                self._take(part)
            elif (position, word) != (0, "host"):
                raise error(f"`{word}` in the target `{name}` is not known")

    @staticmethod
    def validate_target_string(name: str) -> bool:
        """Whether `Target(name)` would succeed."""
        try:
            Target(name)
        except HalideError:
            return False
        return True

    def to_string(self) -> str:
        """Its name, from which an equal target can be made."""
        tune = [] if self.processor_tune is TargetProcessorTune.TuneGeneric else [self.processor_tune.value]
        features = sorted(feature.value for feature in self._features)
        return "-".join([self.arch.value, str(self.bits), self.os.value, *tune, *features])

    def has_feature(self, feature: TargetFeature) -> bool:
        """Whether it has `feature`."""
        return feature in self._features

    def features_any_of(self, features: Iterable[TargetFeature]) -> bool:
        """Whether it has one of `features`."""
        return not self._features.isdisjoint(features)

    def features_all_of(self, features: Iterable[TargetFeature]) -> bool:
        """Whether it has each of `features`."""
        return self._features.issuperset(features)

    def set_feature(self, f: TargetFeature, value: bool = True) -> None:
        """Adds or removes a feature."""
        self.set_features([f], value)

    def set_features(self, features: Iterable[TargetFeature], value: bool = True) -> None:
        """Adds or removes several features."""
        given = {TargetFeature(feature) for feature in features}
        self._features = self._features | given if value else self._features - given

    def with_feature(self, feature: TargetFeature) -> Target:
        """A copy that has `feature`."""
        return Target(self.os, self.arch, self.bits, self.processor_tune, self._features | {feature})

    def without_feature(self, feature: TargetFeature) -> Target:
        """A copy that lacks `feature`."""
        return Target(self.os, self.arch, self.bits, self.processor_tune, self._features - {feature})

    def has_gpu_feature(self) -> bool:
        """Whether it names a GPU."""
        return self.features_any_of(_GPUS)

    def has_large_buffers(self) -> bool:
        """Whether buffers may exceed 2 GiB, as they may on every 64-bit target."""
        return self.bits == 64

    def maximum_buffer_size(self) -> int:
        """The most bytes in a buffer."""
        return (1 << (63 if self.has_large_buffers() else 31)) - 1

    def supported(self) -> bool:
        """Whether code can be made for it."""
        try:
            describe_target(compiler_target(self))
        except HalideError:
            return False
        return True

    def supports_type(self, type: Type, device: DeviceAPI = DeviceAPI.Host) -> bool:
        """Whether values can have this type."""
        return type.element_of() in ELEMENTS.values() and self.supports_device_api(device)

    def supports_device_api(self, device: DeviceAPI) -> bool:
        """Whether it names this device."""
        if device is DeviceAPI.Default_GPU:
            return self.has_gpu_feature()
        return device.name not in _DEVICES or self.has_feature(_DEVICES[device.name])

    def natural_vector_size(self, type: Type) -> int:
        """How many values of a type fill a vector register."""
        return describe_target(self._instruction_set())[1] // type.bytes()

    def _instruction_set(self) -> str:
        instructions = self._features & _INSTRUCTIONS if self.arch is TargetArch.X86 else ()
        return Target(self.os, self.arch, self.bits, instructions).to_string()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Target) and str(self) == str(other)

    def __str__(self) -> str:
        return self.to_string()

    def __repr__(self) -> str:
        return f"<sylvite.Target {self}>"


def _described(name: str | None) -> Target:
    """The compiler's target of this name, with all the features that it implies."""
    target = Target(describe_target(name)[0])
    for position, level in enumerate(_X86_LEVELS):
        if target.has_feature(level[-1]):
            target.set_features(feature for implied in _X86_LEVELS[: position + 1] for feature in implied)
    return target


def compiler_target(target: Target | None) -> str | None:
    """The compiler's name for `target`; `None` leaves the choice to the environment."""
    if target is None:
        return None
    if not isinstance(target, Target):
        raise TypeError(f"expected a Target, but got `{type(target).__name__}`")
    if target.arch is TargetArch.Hexagon:
        raise error("Hexagon is not supported")
    for feature in target._features & _REFUSED.keys():
        raise error(f"the target feature `{feature.value}` cannot be used: {_REFUSED[feature]}")
    return None if target.arch is TargetArch.ArchUnknown else target._instruction_set()


def is_strict(target: Target | None) -> bool:
    """Whether `target` forbids fused multiply-adds."""
    return target is not None and target.has_feature(_F.StrictFloat)


def get_host_target() -> Target:
    """All that this machine has."""
    return _described("host")


def get_target_from_environment() -> Target:
    """The target that `SYLVITE_TARGET` names, or else the host."""
    return _described(None)


def get_jit_target_from_environment() -> Target:
    """The target that `realize` uses when it is given none."""
    return _described(None).with_feature(_F.JIT)


def host_supports_target_device(target: Target) -> bool:
    """Whether this machine can use the devices that `target` names."""
    return not target.features_any_of(_GPUS | _HEXAGON)


def target_feature_for_device_api(device: DeviceAPI) -> TargetFeature:
    """The feature that names a device, or `FeatureEnd` if none does."""
    return _DEVICES.get(device.name, _F.FeatureEnd)
