#!/usr/bin/env python3
"""Write src/grammar/*_generated.* from the Khronos SPIR-V grammar.

micromamba create -p build/headers -c conda-forge spirv-headers
tools/generate_grammar.py build/headers/include/spirv/unified1
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# The kinds that shale's code names. The rest are only in the tables.
NAMED_KINDS = """AddressingModel BuiltIn Capability Decoration Dim ExecutionMode ExecutionModel FPFastMathMode
    FPRoundingMode FunctionControl FunctionParameterAttribute GroupOperation ImageFormat ImageOperands LinkageType
    LoopControl MemoryAccess MemoryModel MemorySemantics SamplerAddressingMode SamplerFilterMode Scope
    SelectionControl SourceLanguage StorageClass""".split()
EXTENDED_SETS = {"Glsl": "extinst.glsl.std.450.grammar.json", "Opencl": "extinst.opencl.std.100.grammar.json"}
QUANTIFIERS = {"": "ONE", "?": "OPTIONAL", "*": "ANY"}
FORMS = {
    "LiteralString": "STRING",
    "LiteralContextDependentNumber": "REST",
    "PairLiteralIntegerIdRef": "WORD_AND_ID",
    "PairIdRefLiteralInteger": "ID_AND_WORD",
    "PairIdRefIdRef": "ID",
}
CATEGORIES = {"Id": "ID", "Literal": "WORD", "ValueEnum": "ENUM", "BitEnum": "MASK"}
CLASSES = {
    "Type-Declaration": "TYPE",
    "Constant-Creation": "CONSTANT",
    **dict.fromkeys(["Arithmetic", "Bit", "Composite", "Conversion", "Relational_and_Logical"], "ARITHMETIC"),
}
DIRECT_OPCODES = 512


def number(enumerant: Json) -> int:
    return int(str(enumerant["value"]), 0)


def instruction_class(instruction: Json) -> str:
    """Some types and constants are filed as "Reserved", so their names decide."""
    name = instruction["opname"]
    if name.startswith("OpType"):
        return "TYPE"
    if name.startswith(("OpConstant", "OpSpecConstant")):
        return "CONSTANT"
    return CLASSES.get(instruction.get("class", ""), "OTHER")


class Tables:
    """Rows refer to each other by index, so that the library needs no relocations for them."""

    def __init__(self, kinds: list[Json]) -> None:
        self.kind_index = {kind["kind"]: index for index, kind in enumerate(kinds)}
        self.names: dict[str, int] = {}
        self.stored: list[str] = []  # The other names are the ends of these.
        self.names_size = 0
        self.operand_lists: dict[tuple[str, ...], int] = {}
        self.operands: list[str] = []

    def name(self, text: str) -> int:
        if text not in self.names:
            whole = next((name for name in self.stored if name.endswith(text)), None)
            if whole is None:
                whole = text
                self.stored.append(text)
                self.names[text] = self.names_size
                self.names_size += len(text) + 1
            self.names[text] = self.names[whole] + len(whole) - len(text)
        return self.names[text]

    def operand_list(self, operands: list[Json]) -> str:
        rows = tuple(
            f"{{{self.kind_index[operand['kind']]}, SPV_{QUANTIFIERS[operand.get('quantifier', '')]}}}"
            for operand in operands
        )
        if rows not in self.operand_lists:
            self.operand_lists[rows] = len(self.operands)
            self.operands += rows
        return f"{{{self.operand_lists[rows]}, {len(rows)}}}"

    def instruction(self, instruction: Json) -> str:
        operands = instruction.get("operands", [])
        kinds = [operand["kind"] for operand in operands]
        rest = [operand for operand in operands if not operand["kind"].startswith("IdResult")]
        return (
            f"{{{instruction['opcode']}, {self.name(instruction['opname'])}, {self.operand_list(rest)}, "
            f"{int('IdResultType' in kinds)}, {int('IdResult' in kinds)}, SPV_CLASS_{instruction_class(instruction)}}}"
        )


def array(declaration: str, rows: list[str]) -> str:
    return f"static const {declaration}[] = {{\n" + "".join(f"    {row},\n" for row in rows) + "};\n"


def enum(items: list[tuple[str, int]]) -> str:
    return "enum {\n" + "".join(f"    {name} = {value},\n" for name, value in items) + "};\n"


def enums_file(core: Json, sets: dict[str, Json]) -> list[str]:
    parts = ["#ifndef IR_GRAMMAR_ENUMS_H\n#define IR_GRAMMAR_ENUMS_H\n"]
    parts.append(enum([(f"Spv{row['opname']}", row["opcode"]) for row in core["instructions"]]))
    for prefix, grammar in sets.items():
        parts.append(enum([(f"Spv{prefix}_{row['opname']}", row["opcode"]) for row in grammar["instructions"]]))
    kinds = core["operand_kinds"]
    parts.append(enum([(f"SpvKind{kind['kind']}", index) for index, kind in enumerate(kinds)]))
    for kind in kinds:
        if kind["kind"] in NAMED_KINDS:
            suffix = "Mask" if kind["category"] == "BitEnum" else ""
            rows = kind["enumerants"]
            parts.append(enum([(f"Spv{kind['kind']}{row['enumerant']}{suffix}", number(row)) for row in rows]))
    return [*parts, "#endif\n"]


def tables_file(core: Json, sets: dict[str, Json]) -> list[str]:
    tables = Tables(core["operand_kinds"])
    instructions = sorted(core["instructions"], key=lambda row: int(row["opcode"]))
    parts = [array("spv_instruction core_instructions", [tables.instruction(row) for row in instructions])]
    places = {row["opcode"]: index + 1 for index, row in enumerate(instructions)}
    parts.append(array("uint16_t place_of_opcode", [str(places.get(code, 0)) for code in range(DIRECT_OPCODES)]))
    for prefix, grammar in sets.items():
        rows = sorted(grammar["instructions"], key=lambda row: int(row["opcode"]))
        parts.append(array(f"spv_instruction {prefix.lower()}_instructions", [tables.instruction(r) for r in rows]))

    enumerants: list[str] = []
    kinds, aliases, implied = [], [], []
    for kind in core["operand_kinds"]:
        rows = sorted(kind.get("enumerants", []), key=number)
        form = FORMS.get(kind["kind"]) or CATEGORIES[kind["category"]]
        kinds.append(f"{{{tables.name(kind['kind'])}, {len(enumerants)}, {len(rows)}, SPV_FORM_{form}}}")
        for row in rows:
            parameters = tables.operand_list(row.get("parameters", []))
            enumerants.append(f"{{{number(row)}, {tables.name(row['enumerant'])}, {parameters}}}")
        if kind["kind"] == "Capability":
            values = {name: number(row) for row in rows for name in [row["enumerant"], *row.get("aliases", [])]}
            aliases = [f"{{{number(r)}, {tables.name(name)}, {{0, 0}}}}" for r in rows for name in r.get("aliases", [])]
            implied = [f"{{{number(r)}, {values[name]}}}" for r in rows for name in r.get("capabilities", [])]
    parts.append(array("spv_kind kinds", kinds))
    parts.append(array("spv_enumerant enumerants", enumerants))
    parts.append(array("spv_enumerant capability_aliases", aliases))
    parts.append(array("spv_implication implications", implied))
    parts.append(array("spv_operand operands", tables.operands))
    names = [", ".join(f"'{letter}'" for letter in name) + ", 0" for name in tables.stored]
    return [*parts, array("char names", names)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("grammar", type=Path, help="the folder that holds spirv.core.grammar.json")
    parser.add_argument("-o", "--output", type=Path, default=Path(__file__).resolve().parent.parent / "src" / "grammar")
    args = parser.parse_args()
    core = json.loads((args.grammar / "spirv.core.grammar.json").read_text())
    sets = {prefix: json.loads((args.grammar / file).read_text()) for prefix, file in EXTENDED_SETS.items()}
    version = f"{core['major_version']}.{core['minor_version']} revision {core['revision']}"
    banner = f"/* Generated by tools/generate_grammar.py from the Khronos grammar of SPIR-V {version}."
    banner += " Do not edit. */\n"
    (args.output / "enums_generated.h").write_text("\n".join([banner, *enums_file(core, sets)]))
    (args.output / "tables_generated.inc").write_text("\n".join([banner, *tables_file(core, sets)]))


if __name__ == "__main__":
    main()
