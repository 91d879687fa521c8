"""A full disk or an interrupt leaves no partial or temporary file. $SHALE is the command of tests/faults."""

import os
import signal
import unittest
from unittest import mock

from harness import EXAMPLES, ROOT, CommandTest

FADE = EXAMPLES / "fade.frag.spv"
CALLS = ("write", "close", "rename")
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Faults(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ))
        # Whatever started the tests may ignore these, and the command would follow it.
        for number in SIGNALS:
            self.addCleanup(signal.signal, number, signal.signal(number, signal.SIG_DFL))

    def test_a_full_disk_changes_nothing(self) -> None:
        self.write("old.spv", b"earlier")
        for call in CALLS:
            os.environ["FAULT_CALL"] = call
            for source, output in ((FADE, "old.spv"), (FADE, "new.spv"), (EXAMPLES, "folder")):
                self.assertIn("No space left", self.refused("opt", source, "-o", output))
                self.assertEqual(self.files(), {"old.spv": b"earlier"})

    def test_an_interrupt_waits_for_the_file(self) -> None:
        whole = self.optimised(FADE)
        for call, number in zip(CALLS, SIGNALS, strict=True):
            self.write("out.spv", b"earlier")
            os.environ.update(FAULT_CALL=call, FAULT_SIGNAL=str(number.value))
            self.shale("opt", FADE, "-o", "out.spv", status=-number)
            self.assertEqual(self.files(), {"out.spv": whole})

    def test_linked_stages_are_replaced_together(self) -> None:
        vertex = self.glsl("a.vert", "layout(location = 0) out float x;\nvoid main() { x = gl_VertexIndex; }")
        source = "layout(location = 0) in float x;\nlayout(location = 0) out float y;\nvoid main() { y = x; }"
        stages = (vertex, self.glsl("a.frag", source))
        self.shale("link", *stages, "-o", "whole")
        earlier = {stage.name: self.write(f"out/{stage.name}", b"earlier").read_bytes() for stage in stages}
        os.environ.update(FAULT_CALL="close", FAULT_AFTER="1")
        self.assertIn(f"{stages[1].name}: error: cannot write: No space", self.refused("link", *stages, "-o", "out"))
        self.assertEqual(self.files("out"), earlier)
        os.environ.update(FAULT_CALL="rename", FAULT_AFTER="0", FAULT_SIGNAL=str(signal.SIGINT.value))
        self.shale("link", *stages, "-o", "out", status=-signal.SIGINT)
        self.assertEqual(self.files("out"), self.files("whole"))

    def test_an_interrupt_stops_all_threads_between_files(self) -> None:
        whole = self.optimised(FADE)
        for i in range(100):
            self.write(f"in/{i}.spv", FADE.read_bytes())
        os.environ.update(FAULT_CALL="write", FAULT_SIGNAL=str(signal.SIGINT.value))
        self.shale("opt", "in", "-o", "out", "-j", "8", status=-signal.SIGINT)
        self.assertEqual(set(self.files("out").values()), {whole})
        self.assertEqual([name for name in self.files("out") if not name.endswith(".spv")], [])
        self.assertLess(len(self.files("out")), 100)

    def test_an_ignored_signal_stays_ignored(self) -> None:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        os.environ.update(FAULT_CALL="write", FAULT_SIGNAL=str(signal.SIGHUP.value))
        self.shale("opt", FADE, "-o", "out.spv")

    def test_an_interrupt_leaves_no_folder_of_a_script(self) -> None:
        os.environ.update(FAULT_CALL="waitpid", FAULT_SIGNAL=str(signal.SIGTERM.value), TMPDIR=str(self.folder))
        self.shale("run", ROOT / "tests" / "amber" / "buffers.amber", status=-signal.SIGTERM)
        self.assertEqual(list(self.folder.iterdir()), [])


if __name__ == "__main__":
    unittest.main()
