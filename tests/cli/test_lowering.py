"""Lowering passes and their arguments, from the command line."""

import unittest

from harness import EXAMPLES, CommandTest

SKIN = EXAMPLES / "skin.vert.spv"
NARROW = "lower-io,force-mediump-io(types=float|uint),lower-mediump-io(modes=out, varying_mask=0x2, use_16bit_slots)"


class Lowering(CommandTest):
    def test_commas_in_brackets_separate_arguments(self) -> None:
        text = self.shale("print", SKIN, "--passes", NARROW).stdout.decode()
        self.assertIn("location 0, medium, half_slot, high]", text)
        self.assertIn("var @world_normal: Output f32x3", text)
        self.assertIn("var @joints: Input u32x4", text)

    def test_a_wrong_argument_is_wrong_usage(self) -> None:
        message = self.refused("print", SKIN, "--passes", "inline,lower-io(modes=up)", status=2)
        self.assertIn('lower-io: modes takes any of in|out, not "up"', message)

    def test_parameters_are_listed(self) -> None:
        self.assertIn(b"use_16bit_slots: true or false (default false)", self.shale("passes").stdout)

    def test_lowered_code_is_stored_and_raised(self) -> None:
        self.assertIn("raise-io", self.refused("opt", SKIN, "-o", "out.spv", "--passes", "lower-io"))
        self.shale("opt", SKIN, "-o", "low.irb", "--passes", "lower-io")
        self.shale("opt", "low.irb", "-o", "out.spv", "--passes", "raise-io")
        self.tool("spirv-val", "--target-env", "vulkan1.1", "out.spv")
        self.shale("check", SKIN, "out.spv")

    def test_both_forms_have_the_same_interface(self) -> None:
        self.shale("opt", SKIN, "-o", "low.ir", "--passes", "lower-io")
        plain, lowered = (self.info(path)["entry_points"][0] for path in (SKIN, "low.ir"))
        self.assertTrue(all(output["written"] for output in lowered["outputs"]))
        for kind in "inputs", "outputs":
            # Structs are numbered in the order in which a file has them.
            self.assertCountEqual(*([variable | {"struct": 0} for variable in form[kind]] for form in (plain, lowered)))

    def test_check_follows_a_module_down_to_16_bits(self) -> None:
        self.assertTrue(self.shale("check", SKIN, "--passes", NARROW).stdout.startswith(b"same"))


if __name__ == "__main__":
    unittest.main()
