"""Draws pipelines on lavapipe through tests/draw, and compares the pictures."""

from __future__ import annotations

import math
import os
import struct
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from harness import SHALE, instructions

DRAW = SHALE.parent / "tests" / "draw" / "draw"
PIXELS = 48 * 48
SETS = 8
NO_DEVICE = 77
CLEAR = 0xC2F6E979  # Every channel of a pixel that nothing drew.
UNIFORM_BUFFER = 6
TARGET_FORMATS = {"I": 107, "i": 108, "f": 109}
STAGE_BITS = {0: 0x1, 1: 0x2, 2: 0x4, 3: 0x8, 4: 0x10, 5364: 0x40, 5365: 0x80}
OP_ENTRY_POINT = 15
NEEDS_16BIT_VARYINGS = (17, (4436,))  # OpCapability StorageInputOutput16


class NoDeviceError(Exception):
    """The program was not built, or finds no software device that can draw this."""


@dataclass
class Binding:
    descriptor_type: int
    data: bytes
    count: int = 1
    view_type: int = 1


@dataclass
class Scene:
    vertex_count: int = 3
    stride: int = 16
    attributes: list[tuple[int, int, int]] = field(default_factory=list)  # Location, VkFormat, offset
    vertices: bytes = b""
    push_constants: bytes = b""
    bindings: dict[tuple[int, int], Binding] = field(default_factory=dict)
    targets: str = "f"  # A letter of TARGET_FORMATS for each


@dataclass
class Picture:
    data: bytes
    targets: str

    def drawn_pixels(self) -> list[bytes]:
        pixels = (self.data[at : at + 16] for at in range(0, len(self.data), 16))
        return [pixel for pixel in pixels if pixel != words(CLEAR) * 4]

    def channels(self) -> tuple[float, ...]:
        return struct.unpack("<" + "".join(f"{PIXELS * 4}{kind}" for kind in self.targets), self.data)

    def differences(self, other: Picture, tolerance: float) -> int:
        """The channels that differ by more than the tolerance, both absolute and relative."""
        if self.data == other.data:
            return 0
        return sum(
            not (math.isclose(a, b, rel_tol=tolerance, abs_tol=tolerance) or (math.isnan(a) and math.isnan(b)))
            for a, b in zip(self.channels(), other.channels(), strict=True)
        )


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


def sized(data: bytes) -> bytes:
    return words(len(data)) + data


def entry_point(module: bytes) -> tuple[int, bytes]:
    """Its VkShaderStageFlagBits and its name."""
    operands = next(operands for opcode, operands in instructions(module) if opcode == OP_ENTRY_POINT)
    return STAGE_BITS[operands[0]], words(*operands[2:]).split(b"\0")[0]


def pack_job(scene: Scene, pipelines: list[list[bytes]]) -> bytes:
    is_mesh = entry_point(pipelines[0][0])[0] != STAGE_BITS[0]
    has_16bit_varyings = any(NEEDS_16BIT_VARYINGS in instructions(module) for stages in pipelines for module in stages)
    job = [words(is_mesh, has_16bit_varyings, scene.vertex_count, scene.stride, len(scene.attributes))]
    job += [words(location, 0, vk_format, offset) for location, vk_format, offset in scene.attributes]
    job += [sized(scene.vertices), sized(scene.push_constants)]
    for wanted in range(SETS):
        bindings = {number: binding for (owner, number), binding in scene.bindings.items() if owner == wanted}
        job.append(words(len(bindings)))
        job += [words(number, binding.descriptor_type, binding.count) for number, binding in bindings.items()]
        job += [words(binding.view_type) + sized(binding.data) for binding in bindings.values()]
    job.append(words(len(scene.targets), CLEAR, *(TARGET_FORMATS[kind] for kind in scene.targets), len(pipelines)))
    for stages in pipelines:
        job.append(words(len(stages)))
        for module in stages:
            stage, name = entry_point(module)
            job.append(words(stage) + sized(name) + sized(module))
    return b"".join(job)


def software_device() -> dict[str, str]:
    """An environment that prefers the lavapipe installed beside $SPIRV_TOOLS_BIN."""
    environment = {**os.environ, "LP_NUM_THREADS": "0", "MESA_SHADER_CACHE_DISABLE": "true"}
    prefix = Path(os.environ.get("SPIRV_TOOLS_BIN", "/usr/bin")).parent
    for driver in prefix.glob("share/vulkan/icd.d/lvp_icd*.json"):
        environment["VK_ICD_FILENAMES"] = str(driver)
    return environment


def draw(scene: Scene, pipelines: list[list[bytes]]) -> list[Picture]:
    """A picture for each pipeline."""
    if not DRAW.exists():
        raise NoDeviceError
    job = pack_job(scene, pipelines)
    done = subprocess.run([DRAW], input=job, env=software_device(), capture_output=True, timeout=120, check=False)
    if done.returncode == NO_DEVICE:
        raise NoDeviceError
    done.check_returncode()
    size = len(done.stdout) // len(pipelines)
    return [Picture(done.stdout[i * size : (i + 1) * size], scene.targets) for i in range(len(pipelines))]
