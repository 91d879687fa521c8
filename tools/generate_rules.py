#!/usr/bin/env python3
"""Compiles src/opt/rules/*.rules, which docs/rules.md describes, to the rows that src/opt/rule.h describes."""

import argparse
import re
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"
OUTPUT = SOURCE / "opt" / "rules_generated.inc"

FREEDOMS = {
    "no_nan": "IR_NO_NAN",
    "no_inf": "IR_NO_INF",
    "no_signed_zero": "IR_NO_SIGNED_ZERO",
    "reciprocal": "IR_ALLOW_RECIPROCAL",
    "contract": "IR_ALLOW_CONTRACT",
    "reassociate": "IR_ALLOW_REASSOCIATE",
    "transform": "IR_ALLOW_TRANSFORM",
}
NAMED_VALUES = {"true": "BOOL", "false": "BOOL", "smallest": "SMALLEST", "largest": "LARGEST", "undef": "UNDEF"}
QUERIES = ("bits", "ones", "axis")
# Signatures that signatures.def leaves to code, as far as they say which types are equal.
SIGNATURES = {"select": "*c==", "matrix_scale": "*=S", "splat": "*S"}
# The bits of each half of a rule's filter, from the least telling to the most. The rest stand for opcodes.
ANY_BIT, KNOWN_BIT, NOTABLE_BIT, ZERO_BIT, SAME_BIT, FIRST_OP_BIT = range(6)
HALF_BITS = 32
MAX_SLOTS = 16
MAX_INSTRUCTIONS = 3
FLOAT_SCALE = 16


class RuleError(Exception):
    pass


@dataclass
class Opcode:
    signature: str
    mirror: str | None  # The opcode that does the same with its two operands swapped.
    is_lanewise: bool
    spirv: str


@dataclass(eq=False)
class Node:
    kind: str  # op, query, name, known or literal
    text: str
    operands: list["Node"] = field(default_factory=list)
    label: str | None = None

    def walk(self) -> Iterator["Node"]:
        yield self
        for operand in self.operands:
            yield from operand.walk()


def read_opcodes() -> dict[str, Opcode]:
    signatures = dict(re.findall(r'IR_SIGNATURE\((\w+), "(.*)"\)', (SOURCE / "ir" / "signatures.def").read_text()))
    row = r"^IR_OP\(\w+,\s*(\w+),\s*(\w+),\s*([^,]*),\s*(\w+)"
    opcodes = {"splat": Opcode(SIGNATURES["splat"], None, False, "CORE")}
    for name, signature, traits, spirv in re.findall(row, (SOURCE / "ir" / "opcodes.def").read_text(), re.MULTILINE):
        mirror = name if "IR_COMMUTES" in traits else None
        if re.fullmatch(r"[usf][lg][te]u?", name):
            mirror = name[0] + ("g" if name[1] == "l" else "l") + name[2:]
        is_lanewise = "IR_LANEWISE" in traits or "IR_INTEGER" in traits
        opcodes[name] = Opcode(SIGNATURES.get(name) or signatures[signature], mirror, is_lanewise, spirv)
    return opcodes


OPCODES = read_opcodes()


def weight(node: Node) -> int:
    """Every rule lowers the total. The few opcodes that stand for several others weigh more."""
    return {"pow": 4, "dot": 3}.get(node.text, 2) if node.kind == "op" else 1


def parse_expression(tokens: deque[str]) -> Node:
    token = tokens.popleft()
    if token.endswith("@"):
        node = parse_expression(tokens)
        node.label = token[:-1]
        return node
    if token.endswith("("):
        name = token[:-1]
        if name not in OPCODES and name not in QUERIES:
            raise RuleError(f"unknown opcode `{name}`")
        node = Node("query" if name in QUERIES else "op", name, [parse_expression(tokens)])
        while (separator := tokens.popleft()) == ",":
            node.operands.append(parse_expression(tokens))
        if separator != ")":
            raise RuleError(f"expected `,` or `)`, found `{separator}`")
        signature = OPCODES[name].signature if name in OPCODES else "**"
        if signature and len(node.operands) != len(signature) - 1:
            raise RuleError(f"`{name}` takes {len(signature) - 1} operands")
        return node
    if token in NAMED_VALUES or re.fullmatch(r"-?\d+(\.\d+)?", token):
        return Node("literal", token)
    if not re.fullmatch(r"#?[a-z]\w*", token):
        raise RuleError(f"expected a value, found `{token}`")
    return Node("known" if token[0] == "#" else "name", token.lstrip("#"))


def parse_list(text: str) -> list[Node]:
    tokens = deque(re.findall(r"[-#\w.]+[(@]?|\S", text))
    try:
        nodes = [parse_expression(tokens)]
        while tokens:
            if (separator := tokens.popleft()) != ",":
                raise RuleError(f"expected `,`, found `{separator}`")
            nodes.append(parse_expression(tokens))
    except IndexError:
        raise RuleError(f"`{text}` ends too early") from None
    return nodes


class Rule:
    """A pattern's nodes, breadth first, are its slots. Whatever else a rule mentions takes its type from a slot."""

    def __init__(self, text: str) -> None:
        parts = re.fullmatch(r"rule (\w+): (.+?) -> (.+?)(?: if (.+?))?(?: needs (.+))?", " ".join(text.split()))
        if not parts:
            raise RuleError("expected `rule NAME: PATTERN -> RESULT [if CONDITIONS] [needs FREEDOMS]`")
        self.name = parts[1]
        self.slots = parse_list(parts[2])
        results = parse_list(parts[3])
        if len(self.slots) != 1 or len(results) != 1 or self.slots[0].kind != "op":
            raise RuleError("a rule turns one instruction into one value")
        self.result = results[0]
        self.conditions = parse_list(parts[4]) if parts[4] else []
        self.needs = set(parts[5].split(", ")) if parts[5] else set()
        self.is_late = "single_use" in self.needs
        self.slot_of = {"result": 0}
        for index, node in enumerate(self.slots):
            self.slots.extend(node.operands)
            if node.label or node.kind in ("name", "known"):
                self.slot_of.setdefault(node.label or node.text, index)
        self.root = self.slots[0].text
        self.same_type: dict[Node, Node] = {}
        self.check_names()
        self.check_result()
        self.unify_types()

    def slot_named(self, node: Node) -> Node:
        return self.slots[self.slot_of[node.text]]

    def is_known(self, node: Node) -> bool:
        if node.kind in ("name", "known"):
            return self.slot_named(node).kind == "known"
        return node.kind != "op" or (OPCODES[node.text].is_lanewise and all(map(self.is_known, node.operands)))

    def instructions(self) -> list[Node]:
        return [node for node in self.result.walk() if node.kind == "op" and not self.is_known(node)]

    def examined(self) -> set[str]:
        return {node.operands[0].text for tree in self.conditions for node in tree.walk() if node.text == "ones"}

    def size(self, node: Node) -> int:
        if node.kind != "op" or self.is_known(node):
            return 1
        return weight(node) + sum(map(self.size, node.operands))

    def check_names(self) -> None:
        for word in self.needs - FREEDOMS.keys() - {"single_use", "shader"}:
            raise RuleError(f"unknown need `{word}`")
        for node in (node for tree in [self.result, *self.conditions] for node in tree.walk()):
            if node.kind in ("name", "known") and node.text not in self.slot_of:
                raise RuleError(f"the pattern has no `{node.text}`")
            if node.kind == "query" and node.operands[0].kind not in ("name", "known"):
                raise RuleError(f"`{node.text}` takes a name")
        for node in self.slots:
            if node.kind == "query" or (node.label and self.slots[self.slot_of[node.label]] is not node):
                raise RuleError(f"`{node.label or node.text}` cannot stand there in a pattern")
        if len(self.examined()) > 1 or any(node.text == "ones" for node in self.result.walk()):
            raise RuleError("only conditions can use `ones`, and only of one name")
        if not all(map(self.is_known, self.conditions)):
            raise RuleError("a condition may only compute with known values")

    def check_result(self) -> None:
        made = len(self.instructions())
        if len(self.slots) > MAX_SLOTS or made > MAX_INSTRUCTIONS:
            raise RuleError("the rule is too large")
        if self.size(self.result) >= sum(map(weight, self.slots)):
            raise RuleError("the result is no smaller than the pattern, so rewriting might not end")
        if made > 1 and not self.is_late:
            raise RuleError("a result of several instructions needs `single_use`")
        if self.is_late and any(node.label for node in self.slots):
            raise RuleError("a rule that needs `single_use` cannot name an instruction")

    def representative(self, node: Node) -> Node:
        while node in self.same_type:
            node = self.same_type[node]
        return node

    def unify(self, a: Node, b: Node) -> None:
        if self.representative(a) is not self.representative(b):
            self.same_type[self.representative(a)] = self.representative(b)

    def unify_types(self) -> None:
        self.unify(self.result, self.slots[0])
        for node in (node for tree in [self.slots[0], self.result, *self.conditions] for node in tree.walk()):
            if node.kind in ("name", "known"):
                self.unify(node, self.slot_named(node))
            elif node.kind == "query" and node.text == "ones":
                self.unify(node, node.operands[0])
            elif node.kind == "op":
                for letter, operand in zip(OPCODES[node.text].signature[1:], node.operands, strict=False):
                    if letter in "=~1!":
                        self.unify(operand, node if letter in "=~" else node.operands[0])

    def type_of(self, node: Node, otherwise: str) -> str:
        for index, slot in enumerate(self.slots):
            if self.representative(slot) is self.representative(node):
                return str(index)
        if node.kind == "op" and OPCODES[node.text].signature.startswith("b") and self.is_known(node):
            return "BOOL"
        if node.kind == "op" and not self.is_known(node):
            raise RuleError(f"nothing in the pattern has the type of `{node.text}`")
        return otherwise

    def pattern_steps(self) -> Iterator[str]:
        asked = self.examined()
        for index, node in enumerate(self.slots):
            if node.kind == "op":
                mirror = OPCODES[node.text].mirror or "none"
                yield f"MATCH({op_name(node.text)}, {len(node.operands)}, {op_name(mirror)})"
            elif node.kind == "literal":
                yield literal_step(node.text, "0")
            elif self.slot_of[node.text] != index:
                yield f"S(SLOT, 0, {self.slot_of[node.text]})"
            else:
                yield f"S({'KNOWN' if node.kind == 'known' else 'ONES' if node.text in asked else 'ANY'}, 0, 0)"

    def value_steps(self, node: Node, parent_type: str, in_known: bool) -> Iterator[str]:
        like = self.type_of(node, parent_type)
        if self.is_known(node) and not in_known and node.text != "undef":
            yield f"S(KNOWN, {like}, 0)"
            in_known = True
        if node.kind == "literal":
            yield literal_step(node.text, like)
        elif node.kind == "query":
            yield f"S({node.text.upper()}, {like}, {self.slot_of[node.operands[0].text]})"
        elif node.kind != "op":
            yield f"S(SLOT, {like}, {self.slot_of[node.text]})"
        else:
            is_extended = OPCODES[node.text].spirv != "CORE"
            yield f"MAKE({op_name(node.text)}, {like}, {len(node.operands)}, {int(is_extended)})"
            # An operand that no signature ties down, such as a bit field's size, is like the one before it.
            like = "WIDE" if in_known else like
            for operand in node.operands:
                yield from self.value_steps(operand, "WIDE" if operand.text == "axis" else like, in_known)
                like = self.type_of(operand, like)

    def steps(self) -> list[str]:
        conditions = [step for node in self.conditions for step in self.value_steps(node, "WIDE", True)]
        return [*self.pattern_steps(), "END", *conditions, "END", *self.value_steps(self.result, "0", False)]

    def priority(self) -> tuple[int, int]:
        """First the rules that leave no instruction, the cheap ones before the rest; then those that save most."""
        if not self.instructions():
            return 0, len(self.conditions)
        return 1, len(self.instructions()) - sum(node.kind == "op" for node in self.slots)

    def traits(self) -> str:
        sets = {OPCODES[node.text].spirv for node in [*self.slots, *self.instructions()] if node.kind == "op"}
        if "shader" in self.needs or "GLSL" in sets:
            return "IR_RULE_SHADER"
        return "IR_RULE_KERNEL" if "OPENCL" in sets else "IR_RULE_SHADER | IR_RULE_KERNEL"

    def filter(self, bit_of: dict[str, int]) -> int:
        """What the root's operands must show between them, and above that what their operands must."""
        near = self.slots[0].operands
        far = [node for operand in near for node in operand.operands]
        low = self.shown_by(near, bit_of) | bool(self.repeats(near)) << SAME_BIT
        high = self.shown_by(far, bit_of) | (self.repeats(near + far) > self.repeats(near)) << SAME_BIT
        return (low or 1 << ANY_BIT) | high << HALF_BITS

    def repeats(self, nodes: list[Node]) -> int:
        names = [node.label or node.text for node in nodes if node.label or node.kind == "name"]
        return len(names) - len(set(names))

    def shown_by(self, nodes: list[Node], bit_of: dict[str, int]) -> int:
        mask = 0
        for node in nodes:
            if node.kind == "op":
                mask |= 1 << bit_of[node.text]
            elif node.text in ("0", "0.0", "false", "undef"):
                mask |= 1 << ZERO_BIT
            elif node.text in ("1", "-1", "smallest", "largest", "true") or "." in node.text:
                mask |= 1 << NOTABLE_BIT
            elif node.kind != "name":
                mask |= 1 << KNOWN_BIT
        return mask


def op_name(name: str) -> str:
    return "CONSTRUCT" if name == "splat" else name.upper()


def literal_step(text: str, like: str) -> str:
    if text in NAMED_VALUES:
        return f"S({NAMED_VALUES[text]}, {like}, {int(text == 'true')})"
    if text == "-0.0":
        return f"S(MINUS_ZERO, {like}, 0)"
    value = float(text) * (FLOAT_SCALE if "." in text else 1)
    if value != int(value) or abs(value) >= 1 << 13:
        raise RuleError(f"`{text}` does not fit a step")
    return f"S({'FLOAT' if '.' in text else 'INT'}, {like}, {int(value)})"


def statements(path: Path) -> Iterator[tuple[int, str]]:
    """Each `rule` or `for` with its line number. Other indented lines continue the one before."""
    found: list[tuple[int, str]] = []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("# "):
            continue
        if found and line[0] == " " and line.split()[0] != "rule":
            found[-1] = (found[-1][0], found[-1][1] + line)
        else:
            found.append((number, line))
    return iter(found)


def parse_family(text: str) -> list[dict[str, str]]:
    names, _, rows = " ".join(text.split()[1:]).partition(" in ")
    if any(len(row.split()) != len(names.split()) for row in rows.split(", ")):
        raise RuleError(f"each row needs a word for each of `{names}`")
    return [dict(zip(names.split(), row.split(), strict=True)) for row in rows.split(", ")]


def substitute(text: str, words: dict[str, str]) -> str:
    for name in sorted(words, key=len, reverse=True):
        text = text.replace(name, words[name])
    return text


def read_rules(folder: Path) -> list[Rule]:
    rules: dict[str, Rule] = {}
    for path in sorted(folder.glob("*.rules")):
        family: list[dict[str, str]] = [{}]
        for number, text in statements(path):
            try:
                if text.startswith("for "):
                    family = parse_family(text)
                    continue
                for words in family if text[0] == " " else [{}]:
                    rule = Rule(substitute(text, words))
                    rule.steps()
                    if rules.setdefault(rule.name, rule) is not rule:
                        raise RuleError(f"there is already a rule `{rule.name}`")
            except RuleError as error:
                sys.exit(f"{path}:{number}: error: {error}")
    return list(rules.values())


def with_mirror(name: str) -> list[str]:
    return sorted({name, OPCODES[name].mirror or name})


def filter_bits(rules: list[Rule]) -> dict[str, int]:
    """Opcodes that must share a bit are mostly of different types, and so seldom operands of the same root."""
    used = {node.text for rule in rules for node in rule.slots[1:] if node.kind == "op"}
    bit_of: dict[str, int] = {}
    count = 0
    for name in OPCODES:
        if name in used and name not in bit_of:
            bit_of.update(dict.fromkeys(with_mirror(name), FIRST_OP_BIT + count % (HALF_BITS - FIRST_OP_BIT)))
            count += 1
    return bit_of


def split_into_runs(group: list[Rule], bit_of: dict[str, int]) -> dict[int, list[Rule]]:
    """By the most telling bit that they need of the root's operands, so that the matcher can skip a run at once."""
    runs: dict[int, list[Rule]] = {}
    for rule in sorted(group, key=Rule.priority):
        runs.setdefault((rule.filter(bit_of) % (1 << HALF_BITS)).bit_length() - 1, []).append(rule)
    # Runs that need no opcode hold the plain identities.
    return dict(sorted(runs.items(), key=lambda run: run[0] >= FIRST_OP_BIT))


def generate(rules: list[Rule]) -> str:
    bit_of = filter_bits(rules)
    lines = ["/* Generated by tools/generate_rules.py from src/opt/rules. Do not edit. */"]
    lines += [f"FILTER_BIT({op_name(name)}, {bit})" for name, bit in bit_of.items()]
    groups: dict[tuple[bool, str], list[Rule]] = {}
    for rule in rules:
        groups.setdefault((rule.is_late, with_mirror(rule.root)[0]), []).append(rule)
    codes: dict[str, int] = {}
    run_count = rule_count = step_count = 0
    for (is_late, root), group in sorted(groups.items()):
        runs = split_into_runs(group, bit_of)
        wanted = sum(1 << bit for bit in runs)
        lines += [f"ROOT({int(is_late)}, {op_name(name)}, {wanted:#x}, {run_count})" for name in with_mirror(root)]
        for bit, run in runs.items():
            lines.append(f"RUN({1 << bit:#x}, {rule_count}, {len(run)})")
            for rule in run:
                freedoms = " | ".join(flag for word, flag in FREEDOMS.items() if word in rule.needs) or "0"
                steps = [str(codes.setdefault(step, len(codes))) for step in rule.steps()]
                head = f"{rule.name}, {rule.filter(bit_of):#x}, {freedoms}, {rule.traits()}, {step_count}"
                lines.append(f"RULE({head}, {', '.join(steps)})")
                step_count += len(steps)
            rule_count += len(run)
        run_count += len(runs)
    return "\n".join([*lines, *(f"STEP({code}, {step})" for step, code in codes.items())]) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the output is out of date")
    text = generate(read_rules(SOURCE / "opt" / "rules"))
    if not parser.parse_args().check:
        OUTPUT.write_text(text)
    elif OUTPUT.read_text() != text:
        sys.exit(f"{OUTPUT} is out of date: run tools/generate_rules.py")


if __name__ == "__main__":
    main()
