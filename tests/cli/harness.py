"""What the end-to-end tests share. They run the program in $SHALE, each in a fresh folder."""

from __future__ import annotations

import json
import os
import re
import shutil
import struct
import subprocess
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
SHALE = Path(os.environ.get("SHALE", ROOT / "build" / "shale")).resolve()
HAS_LLVM = SHALE.with_name("libshale-llvm.so.0").exists()

Done = subprocess.CompletedProcess[bytes]


def instructions(module: bytes) -> Iterator[tuple[int, tuple[int, ...]]]:
    """The opcode and the operand words of each."""
    words = struct.unpack(f"<{len(module) // 4}I", module)
    at = 5
    while at < len(words):
        yield words[at] & 0xFFFF, words[at + 1 : at + (words[at] >> 16)]
        at += words[at] >> 16


def is_old_glslang(program: str) -> bool:
    version = subprocess.run([program, "--version"], capture_output=True, text=True, check=True).stdout
    major = re.match(r"Glslang Version: \d+:(\d+)", version)
    return major is not None and int(major[1]) < 16


class CommandTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def shale(self, *arguments: str | Path, status: int = 0, **options: Any) -> Done:  # noqa: ANN401
        # A sanitizer's own exit status would otherwise pass for a refusal.
        # LeakSanitizer misjudges the thread-local blocks of a library loaded later, such as LLVM, and then crashes.
        sanitizer = "exitcode=99:intercept_tls_get_addr=0"
        environment = {**os.environ, "ASAN_OPTIONS": sanitizer, "UBSAN_OPTIONS": "exitcode=99"}
        environment |= options.pop("environment", {})
        program = options.pop("program", SHALE)
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120, **options}
        done: Done = subprocess.run([program, *arguments], cwd=self.folder, env=environment, check=False, **options)
        self.assertEqual(done.returncode, status, (done.stderr or b"").decode(errors="replace"))
        return done

    def refused(self, *arguments: str | Path, status: int = 1) -> str:
        return self.shale(*arguments, status=status).stderr.decode()

    def optimised(self, path: str | Path, *flags: str) -> bytes:
        return self.shale("opt", path, "-o", "-", *flags).stdout

    def info(self, path: str | Path, *flags: str) -> dict[str, Any]:
        info: dict[str, Any] = json.loads(self.shale("info", path, "--json", *flags).stdout.decode())
        return info

    def write(self, name: str, data: bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    def files(self, below: str = ".") -> dict[str, bytes]:
        root = self.folder / below
        return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}

    def tool(self, name: str, *arguments: str | Path) -> str:
        program = shutil.which(name, path=os.environ.get("SPIRV_TOOLS_BIN")) or shutil.which(name)
        assert program, f"{name} is missing; `make test` installs it"
        done = subprocess.run([program, *arguments], cwd=self.folder, capture_output=True, check=False)
        if b"extension not supported" in done.stdout and is_old_glslang(program):
            self.skipTest("this glslang is too old for the shader")
        self.assertEqual(done.returncode, 0, (done.stdout + done.stderr).decode(errors="replace"))
        return done.stdout.decode(errors="replace")

    def glsl(self, name: str, source: str) -> Path:
        self.write(name, f"#version 460\n{source}".encode())
        self.tool("glslangValidator", "-V", "--target-env", "vulkan1.2", name, "-o", f"{name}.spv")
        return self.folder / f"{name}.spv"

    def assemble(self, name: str, source: str) -> Path:
        self.write(f"{name}asm", source.encode("latin-1"))
        self.tool("spirv-as", "--target-env", "spv1.3", f"{name}asm", "-o", name)
        self.tool("spirv-val", name)
        return self.folder / name
