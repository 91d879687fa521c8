"""OpenCL's functions on GPUs. The LLVM IR for PTX is compiled for this machine, and compared with libm's doubles."""

from __future__ import annotations

import ctypes
import ctypes.util
import itertools
import math
import random
import re
import shutil
import struct
import subprocess
import unittest
from collections.abc import Callable

from harness import SHALE, CommandTest

LLC = shutil.which("llc-19")
LIBM = ctypes.CDLL(ctypes.util.find_library("m"))
Function = Callable[[float, float], float]


def libm(name: str) -> Function:
    """One of a single argument ignores the second."""
    return ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double, ctypes.c_double)((name, LIBM))


def in_half_turns(name: str) -> Function:
    return lambda x, y: libm(name)(x, y) / math.pi


def sinpi(x: float, _: float) -> float:
    if not math.isfinite(x):
        return math.nan
    rest = math.remainder(x, 1)
    return math.sin(math.pi * rest) * (-1) ** int(x - rest) if rest else math.copysign(0, x)


def cospi(x: float, _: float) -> float:
    return sinpi(0.5 - abs(math.remainder(x, 2)), 0) if math.isfinite(x) else math.nan


def tanpi(x: float, _: float) -> float:
    return sinpi(x, 0) / cospi(x, 0) if cospi(x, 0) else sinpi(x, 0) * math.inf


def powr(x: float, y: float) -> float:
    return libm("exp")(libm("log")(x, 0) * y, 0) if x in (0, 1, math.inf) or not x > 0 else libm("pow")(x, y)


def rootn(x: float, n: float) -> float:
    if not n or (x < 0 and n % 2 == 0):
        return math.nan
    return math.copysign(libm("pow")(abs(x), 1 / n), x if n % 2 else 1)


def floored_remainder(x: float, y: float) -> float:
    return x % y if y and math.isfinite(x) else math.nan


SAME_NAMES = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp10 expm1 log log2 log10 log1p cbrt"
UNARY = {name: libm(name) for name in SAME_NAMES.split()} | {"sinpi": sinpi, "cospi": cospi, "tanpi": tanpi}
UNARY |= {f"{name}pi": in_half_turns(name) for name in ("asin", "acos", "atan")}
BINARY = {"pow": libm("pow"), "powr": powr, "atan2": libm("atan2"), "atan2pi": in_half_turns("atan2")}
EXACT = {"cl_fmod": libm("fmod"), "frem": libm("fmod"), "remainder": libm("remainder"), "fmod": floored_remainder}
WITH_INTEGER = {"pown": libm("pow"), "rootn": rootn}
FUNCTIONS = UNARY | BINARY | EXACT | WITH_INTEGER


def kernel(operations: list[str], kind: str = "f32") -> bytes:
    lines = ["environment opencl", "memory_model Physical64 OpenCL", 'entry_point Kernel @f, "f"']
    lines += [f"capability {name}" for name in ("Kernel", "Addresses", "Int64", "Float16", "Float64")]
    lines.append(f"func @f(%out: ptr<CrossWorkgroup, {kind}>, %x: {kind}, %y: {kind}, %n: u32) {{")
    for i, name in enumerate(operations):
        second = ", %n" if name in WITH_INTEGER else ", %y" if name in BINARY | EXACT else ""
        flags = "" if name in ("frem", "fmod") else "[opencl]"
        lines += [f"%r{i} = {name} %x{second} {flags}", f"%p{i} = offset %out, u32({i})", f"store %p{i}, %r{i}"]
    return "\n".join([*lines, "}"]).encode()


def bits(value: float) -> int:
    return int.from_bytes(bytes(ctypes.c_float(value)), "little")


def inputs() -> list[tuple[float, float, int]]:
    # The last is the float that lies nearest to a multiple of pi / 2.
    edges = [0, 1e-45, 1e-9, 0.5, 1 - 2**-24, 1, 1 + 2**-23, 1.5, 2, 3, math.pi, 88.7, 2**24, 3.4e38, math.inf]
    edges += [math.nan, 16367173 * 2.0**72]
    edges += [-x for x in map(float, edges)]
    dice = random.Random(1)
    pairs = list(itertools.product(edges, edges))
    pairs += [struct.unpack("<ff", dice.randbytes(8)) for _ in range(1000)]
    pairs += [(dice.uniform(-1, 1) * 2 ** dice.randint(-3, 7), dice.uniform(-9, 9)) for _ in range(1000)]
    return [(ctypes.c_float(x).value, ctypes.c_float(y).value, dice.randint(-4, 5)) for x, y in pairs]


@unittest.skipUnless((SHALE.parent / "libshale-llvm.so.0").exists(), "shale was built without LLVM")
class Functions(CommandTest):
    def code(self, source: bytes, target: str, output: str) -> str:
        self.shale("compile", self.write("a.ir", source), "--target", target, "-o", output)
        return (self.folder / output).read_text()

    @unittest.skipUnless(LLC, "llc-19 is missing")
    def test_they_are_within_an_ulp(self) -> None:
        text = self.code(kernel(list(FUNCTIONS)), "ptx", "a.ll")
        self.write("b.ll", re.sub(r"target .*|ptx_kernel", "", text).encode())
        for command in (f"{LLC} -O0 -relocation-model=pic -filetype=obj b.ll", "cc -shared b.o -lm -o b.so"):
            subprocess.run(command.split(), cwd=self.folder, check=True)
        run = ctypes.CDLL(str(self.folder / "b.so")).f
        results = (ctypes.c_float * len(FUNCTIONS))()
        for x, y, n in inputs():
            run(results, ctypes.c_float(x), ctypes.c_float(y), n)
            for (name, function), got in zip(FUNCTIONS.items(), results, strict=True):
                wanted = function(x, n if name in WITH_INTEGER else y)
                if not (math.isnan(got) and math.isnan(wanted)):
                    self.assertLessEqual(abs(bits(got) - bits(wanted)), name not in EXACT, (name, x, y, n, got, wanted))

    def test_they_reach_each_target(self) -> None:
        for target, kind, output in (("amdgpu", "f32", "a.s"), ("ptx", "f16", "a.ptx")):
            self.assertRegex(self.code(kernel(["tan", "pow", "atan2", "remainder"], kind), target, output), "fma.*f64")

    def test_native_ones_are_instructions(self) -> None:
        source = kernel(["native_sin", "native_log", "native_exp"])
        for target, output, pattern in (("amdgpu", "a.s", "v_sin_f32"), ("ptx", "a.ptx", "sin.approx")):
            code = self.code(source, target, output)
            self.assertIn(pattern, code)
            self.assertNotIn("f64", code)

    def test_the_others_are_refused_by_name(self) -> None:
        for name, kind, message in (("erf", "f32", "no erf at"), ("log", "f64", "no log of doubles")):
            module = self.write("a.ir", kernel([name], kind))
            self.assertIn(message, self.refused("compile", module, "--target", "amdgpu", "-o", "a.o"))


if __name__ == "__main__":
    unittest.main()
