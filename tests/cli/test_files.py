"""How `shale opt` treats files, streams and directories."""

import os
import resource
import stat
import unittest

from harness import EXAMPLES, CommandTest

FADE = EXAMPLES / "fade.frag.spv"
DAMAGED = FADE.read_bytes()[:22] + b"\0" + FADE.read_bytes()[23:]


class OneFile(CommandTest):
    def test_files_and_streams_give_the_same_valid_bytes(self) -> None:
        for example in EXAMPLES.glob("*.spv"):
            for level in ("-O0", "-O", "-Os"):
                with self.subTest(example=example.name, level=level):
                    self.assertEqual(self.shale("opt", example, "-o", "out.spv", level).stderr, b"")
                    self.tool("spirv-val", "--target-env", "vulkan1.1", "out.spv")
                    piped = self.shale("opt", "-", "-o", "-", level, input=example.read_bytes()).stdout
                    self.assertEqual(self.files(), {"out.spv": piped})

    def test_a_long_stream_is_read_whole(self) -> None:
        text = self.shale("print", FADE).stdout
        self.assertEqual(self.shale("print", "-", input=text + b"\n" * 300_000).stdout, text)

    def test_in_place_keeps_the_mode(self) -> None:
        path = self.write("a.spv", FADE.read_bytes())
        path.chmod(0o640)
        self.shale("opt", path, "-o", path)
        self.assertEqual(self.files(), {"a.spv": self.optimised(FADE)})
        self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o640)

    def test_a_new_file_follows_the_umask(self) -> None:
        self.shale("opt", FADE, "-o", "a.spv", umask=0o027)
        self.assertEqual(stat.S_IMODE((self.folder / "a.spv").stat().st_mode), 0o640)

    def test_links_are_written_through_even_if_they_dangle(self) -> None:
        (self.folder / "sub").mkdir()
        link = self.folder / "sub" / "link.spv"
        link.symlink_to("../real.spv")
        for level in ("-O0", "-O"):
            self.shale("opt", FADE, "-o", link, level)
            self.assertTrue(link.is_symlink())
            self.assertEqual(self.files()["real.spv"], self.optimised(FADE, level))
        (self.folder / "loop").symlink_to("loop")
        self.assertIn("loop: error: cannot write", self.refused("opt", FADE, "-o", "loop"))

    def test_a_pipe_stays_a_pipe(self) -> None:
        pipe = self.folder / "pipe"
        os.mkfifo(pipe)
        with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
            self.shale("opt", FADE, "-o", pipe)
            self.assertEqual(reader.read(), self.optimised(FADE))
        self.assertTrue(pipe.is_fifo())

    def test_an_open_descriptor_is_appended_to(self) -> None:
        with self.write("log", b"first").open("ab") as log:
            self.shale("opt", FADE, "-o", "/dev/fd/1", stdout=log)
        self.assertEqual(self.files(), {"log": b"first" + self.optimised(FADE)})

    def test_failures_leave_everything_as_it_was(self) -> None:
        self.write("bad.spv", DAMAGED)
        self.write("out.spv", b"earlier")
        before = self.files()
        self.assertRegex(self.refused("opt", "bad.spv", "-o", "out.spv"), r"^bad\.spv: word 5: error: .+\n$")
        self.assertIn("none.spv: error: cannot read", self.refused("opt", "none.spv", "-o", "out.spv"))
        self.assertIn("no/out.spv: error: cannot write", self.refused("opt", FADE, "-o", "no/out.spv"))
        self.assertIn(".: error: cannot write", self.refused("opt", FADE, "-o", "."))

        def small_disk() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (32, 32))

        self.shale("opt", FADE, "-o", "out.spv", status=1, preexec_fn=small_disk)
        self.assertEqual(self.files(), before)

    def test_standard_output_that_cannot_be_written_is_an_error(self) -> None:
        with self.write("read-only", b"").open("rb") as file:
            for command in ("print", "info"):
                self.assertIn(b"<stdout>: error", self.shale(command, FADE, status=1, stdout=file).stderr)

    def test_a_file_name_cannot_drive_the_terminal(self) -> None:
        self.assertTrue(self.refused("print", "a\x1b[2J\u00e9.spv").startswith("a\\x1b[2J\u00e9.spv: error"))

    def test_formats_follow_the_extension_or_else_the_content(self) -> None:
        text = self.shale("print", FADE, "-O").stdout
        for name in ("a.ir", "a.irb"):
            self.shale("opt", FADE, "-o", name)
            self.assertEqual(self.shale("print", name).stdout, text)
            self.assertEqual(self.shale("print", "-", input=self.files()[name]).stdout, text)
        self.assertEqual(self.files()["a.ir"], text)
        self.assertIn("b.spv: ", self.refused("print", self.write("b.spv", text)))
        self.shale("opt", FADE, "-o", "a.dot")
        self.assertIn(b"digraph", self.files()["a.dot"])
        self.assertEqual(self.shale("print", FADE, "-O", "--dot").stdout, self.files()["a.dot"])

    def test_an_error_in_text_has_its_line_and_column(self) -> None:
        text = self.shale("print", FADE).stdout
        self.write("a.ir", text + b"  nonsense\n")
        line = text.count(b"\n") + 1
        self.assertRegex(self.refused("print", "a.ir"), rf"^a\.ir:{line}:3: error: ")

    def test_source_text_is_named_as_such(self) -> None:
        self.assertIn("GLSL", self.refused("print", self.write("a.spv", (EXAMPLES / "fade.frag").read_bytes())))


class Directory(CommandTest):
    def fill(self) -> dict[str, bytes]:
        """Gives the outputs to expect."""
        expected = {}
        for example in EXAMPLES.glob("*.spv"):
            output = self.optimised(example)
            for folder in ("", "a/", "a/b/c/", "d.spv/"):
                self.write(f"in/{folder}{example.name}", example.read_bytes())
                expected[folder + example.name] = output
        return expected

    def test_any_number_of_threads_gives_the_same_files_and_messages(self) -> None:
        expected = self.fill()
        self.write("in/notes.txt", b"not a module")
        for name in ("z.spv", "a/m.spv", "0.spv"):
            self.write(f"in/{name}", DAMAGED)
        for threads in ("1", "2", "7"):
            lines = self.refused("opt", "in", "-o", f"out/{threads}", "-j", threads).splitlines()
            self.assertEqual([line.split(":")[0] for line in lines], ["in/0.spv", "in/a/m.spv", "in/z.spv", "shale"])
            self.assertEqual(self.files(f"out/{threads}"), expected)

    def test_in_place(self) -> None:
        expected = self.fill()
        self.shale("opt", "in/", "-o", "in")
        self.assertEqual(self.files("in"), expected)

    def test_an_output_inside_the_input_and_a_link_to_a_directory_are_not_entered(self) -> None:
        expected = self.fill()
        (self.folder / "in" / "again").symlink_to(".")
        (self.folder / "in" / "link.spv").symlink_to(FADE.name)
        for _ in range(2):
            self.shale("opt", "in", "-o", "in/out")
        self.assertEqual(self.files("in/out"), {**expected, "link.spv": expected[FADE.name]})

    def test_a_constant_must_be_in_some_module(self) -> None:
        expected = self.fill()
        self.assertIn("named radios", self.refused("opt", "in", "-o", "out", "--spec", "1=3", "--spec", "radios=3"))
        self.assertFalse((self.folder / "out").exists())
        self.shale("opt", "in", "-o", "out", "--spec", "radius=3")
        self.assertEqual(self.files("out")[FADE.name], expected[FADE.name])
        self.assertEqual(self.files("out")["blur.comp.spv"], self.optimised("in/blur.comp.spv", "--spec", "1=3"))

    def test_an_output_that_is_a_file_is_refused(self) -> None:
        self.write("out", b"earlier")
        self.assertIn("out: error", self.refused("opt", EXAMPLES, "-o", "out"))
        self.assertEqual(self.files(), {"out": b"earlier"})


if __name__ == "__main__":
    unittest.main()
