"""Runs TGSI through virglrenderer, in this process, on surfaceless EGL.

virgl.py FILE...   says which shaders virglrenderer or the OpenGL driver behind it refuses
"""

from __future__ import annotations

import ctypes
import ctypes.util
import os
import struct
import sys
from pathlib import Path

STAGES = ["VERT", "FRAG", "GEOM", "TESS_CTRL", "TESS_EVAL", "COMP"]
COMPUTE = STAGES.index("COMP")

# Numbers of the virgl protocol.
CREATE_OBJECT, BIND_SHADER, SET_SHADER_BUFFERS, MEMORY_BARRIER, LAUNCH_GRID, LINK_SHADER = 1, 31, 34, 36, 37, 52
SHADER_OBJECT, FORMAT_R8, BIND_AS_SHADER_BUFFER = 4, 64, 1 << 14
USE_EGL, USE_SURFACELESS = 1, 8

# Drawing stages are only compiled as part of a program.
PARTNERS = {
    "VERT": "VERT\nDCL IN[0]\nDCL OUT[0], POSITION\nMOV OUT[0], IN[0]\nEND\n",
    "FRAG": "FRAG\nDCL OUT[0], COLOR\nIMM FLT32 {0.0, 0.0, 0.0, 0.0}\nMOV OUT[0], IMM[0]\nEND\n",
    "TESS_EVAL": "TESS_EVAL\nPROPERTY TES_PRIM_MODE 4\nDCL SV[0], TESSCOORD\nDCL OUT[0], POSITION\n"
    "MOV OUT[0], SV[0].xyzz\nEND\n",
}

Log = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p)


class RefusedError(Exception):
    """With virglrenderer's log."""


def is_installed() -> bool:
    return ctypes.util.find_library("virglrenderer") is not None


class Renderer:
    """A process may have one. Each job gets a context of its own, since an error ends a context."""

    def __init__(self) -> None:
        os.environ |= {"LIBGL_ALWAYS_SOFTWARE": "1", "MESA_SHADER_CACHE_DISABLE": "true"}
        self.library = ctypes.CDLL(ctypes.util.find_library("virglrenderer"))
        self.messages: list[str] = []
        self.handle = 0
        self.log = Log(self.hear)
        self.library.virgl_set_debug_callback(self.log)
        self.callbacks = (ctypes.c_uint64 * 16)(1)
        if self.library.virgl_renderer_init(self.callbacks, USE_EGL | USE_SURFACELESS, self.callbacks):
            raise RefusedError("".join(self.messages))

    def hear(self, form: bytes, arguments: int) -> None:
        text = ctypes.create_string_buffer(1 << 16)
        ctypes.CDLL(None).vsnprintf(text, ctypes.c_size_t(len(text)), form, ctypes.c_void_p(arguments))
        self.messages.append(text.value.decode(errors="replace"))

    def submit(self, command: int, *words: int, kind: int = 0) -> None:
        packed = (ctypes.c_uint32 * (len(words) + 1))(command | kind << 8 | len(words) << 16, *words)
        if self.library.virgl_renderer_submit_cmd(packed, 1, len(packed)) or self.messages:
            raise RefusedError("".join(self.messages))

    def begin(self) -> None:
        if self.handle:
            self.library.virgl_renderer_context_destroy(1)
        self.library.virgl_renderer_context_create(1, 5, b"shale")
        self.messages.clear()

    def shader(self, text: str) -> int:
        stage = STAGES.index(text.split(maxsplit=1)[0])
        data = text.encode() + b"\0"
        words = struct.unpack(f"<{(len(data) + 3) // 4}I", data + b"\0" * (-len(data) % 4))
        self.handle += 1
        shared_bytes = 32768 if stage == COMPUTE else 0
        self.submit(CREATE_OBJECT, self.handle, stage, len(data), len(data), shared_bytes, *words, kind=SHADER_OBJECT)
        return self.handle

    def compile(self, text: str) -> None:
        """Has it turned into GLSL and compiled. Whether the made-up partners link with it does not count."""
        self.begin()
        stage = text.split(maxsplit=1)[0]
        needed = {"COMP": [], "TESS_CTRL": ["VERT", "FRAG", "TESS_EVAL"]}.get(stage, ["VERT", "FRAG"])
        texts = {name: PARTNERS[name] for name in needed} | {stage: text}
        handles = [self.shader(texts[name]) if name in texts else 0 for name in STAGES]
        try:
            if stage == "COMP":
                self.submit(BIND_SHADER, handles[COMPUTE], COMPUTE)
                self.submit(LAUNCH_GRID, 1, 1, 1, 0, 0, 0, 0, 0)
            else:
                self.submit(LINK_SHADER, *handles)
        except RefusedError as error:
            if "Error linking" not in str(error) and "error linking" not in str(error):
                raise

    def transfer(self, function: str, handle: int, data: ctypes.Array[ctypes.c_char]) -> None:
        box = (ctypes.c_uint32 * 6)(0, 0, 0, len(data), 1, 1)
        vector = (ctypes.c_size_t * 2)(ctypes.addressof(data), len(data))
        if getattr(self.library, function)(handle, 1, 0, 0, 0, box, ctypes.c_uint64(0), vector, 1):
            raise RefusedError("".join(self.messages))

    def dispatch(self, text: str, buffers: list[bytes]) -> list[bytes]:
        """Runs one workgroup on BUFFER[0] and up, and gives them back."""
        self.begin()
        self.submit(BIND_SHADER, self.shader(text), COMPUTE)
        made = []
        for index, content in enumerate(buffers):
            self.handle += 1
            shape = (self.handle, 0, FORMAT_R8, BIND_AS_SHADER_BUFFER, len(content), 1, 1, 1, 0, 0, 0)
            self.library.virgl_renderer_resource_create((ctypes.c_uint32 * len(shape))(*shape), None, 0)
            self.library.virgl_renderer_ctx_attach_resource(1, self.handle)
            made.append((self.handle, ctypes.create_string_buffer(content, len(content))))
            self.transfer("virgl_renderer_transfer_write_iov", *made[-1])
            self.submit(SET_SHADER_BUFFERS, COMPUTE, index, 0, len(content), self.handle)
        self.submit(LAUNCH_GRID, 1, 1, 1, 1, 1, 1, 0, 0)
        self.submit(MEMORY_BARRIER, 0xFFF)
        for handle, data in made:
            self.transfer("virgl_renderer_transfer_read_iov", handle, data)
            self.library.virgl_renderer_resource_unref(handle)
        return [data.raw for _, data in made]


def main() -> int:
    renderer = Renderer()
    refused = 0
    for path in sys.argv[1:]:
        try:
            renderer.compile(Path(path).read_text())
        except RefusedError as error:
            refused += 1
            print(f"{path}: {' '.join(str(error).splitlines()[:3])}", flush=True)
    print(f"{len(sys.argv) - 1 - refused} accepted, {refused} refused")
    return 1 if refused else 0


if __name__ == "__main__":
    sys.exit(main())
