#!/usr/bin/env python3
"""Disassembles a release build for x86-64 or aarch64, and fails unless its reduction kernels are vectorised.

usage: disassemble.py LIBRARY...

Every kernel must be found by name, and must have a loop. In its loops, the arrays are loaded and stored only
as whole vectors of its level, and nothing is computed a lane at a time. No kernel may gather or scatter.

Pairs with padding, long double and REAL*16 are not among them: padding is never touched, and no level has
lanes of those formats.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

# As in crates/engine/src/op/kernel/mod.rs. A kernel that only one of the two has is a failure.
KERNELS = [
    ("Sum Prod Band Bor Bxor Land Lor Lxor", "u8 u16 u32 u64 u128"),
    ("Min Max", "u8 u16 u32 u64 i8 i16 i32 i64 i128"),
    ("Sum Prod Min Max", "Half f32 f64"),
    ("Sum Prod", "Complex<Half> Complex<f32> Complex<f64>"),
    ("Minloc Maxloc", "Pair<i32,i32> Pair<f32,i32> Pair<f32,f32> Pair<f64,f64>"),
]

# Patterns of "operation type level" whose loops may be scalar.
EXEMPT = {
    r"(Sum|Prod|Min|Max) [iu]128 .*": "no level has arithmetic on 128-bit lanes",
    r"Prod u64 (SSE2|NEON)": "SSE2 and NEON cannot multiply 64-bit lanes",
    r"(Min|Max) [iu]64 SSE2": "SSE2 cannot compare 64-bit lanes",
}


class Level(NamedTuple):
    name: str
    # An operand of the full width, in memory on x86-64 and as a register on aarch64.
    whole: str


@dataclass
class Architecture:
    """Its levels by symbol, and patterns of instructions."""

    objdump: list[str]
    levels: dict[str, Level]
    branch: str
    no_fall_through: str
    # Of the arrays: constants and the stack do not count.
    access: str
    store: str
    vector: str
    by_lane: str
    gather: str


X86_64 = Architecture(
    objdump=["x86_64-linux-gnu-objdump", "-Mintel"],
    levels={
        "baseline": Level("SSE2", "XMMWORD"),
        "avx2": Level("AVX2", "YMMWORD"),
        "avx512": Level("AVX-512", "ZMMWORD"),
    },
    branch=r"j\w+ ",
    no_fall_through=r"jmp|ret|ud2|int3",
    access=r"(?!.*nop).*(PTR|BCST) \[(?!rip|rsp)",
    store=r"\w+ \w+ PTR",
    vector=r".*[XYZ]MMWORD",
    by_lane=r"call|v?(pinsr|pextr|(add|sub|mul|min|max|u?comi|cmp\w*)s[sd] )|cmov|set|imul",
    gather=r"\w*(gather|scatter)",
)

AARCH64 = Architecture(
    objdump=["aarch64-linux-gnu-objdump"],
    levels={"baseline": Level("NEON", r" q\d|\.(16b|8h|4s|2d)\}, ")},
    branch=r"(b|b\.\w+|[ct]bn?z) ",
    no_fall_through=r"(b|br|ret|brk)( |$)",
    access=r"(ld|st)\w+ .*\[x",
    store=r"st",
    vector=r"\w+( q\d|.*\.(16b|8h|4s|2d)\}, )",
    by_lane=r"blr? |f(add|sub|mul|c?cmp|csel|min\w*|max\w*) [hsd]|cs(el|et|inc)|mul [wx]|[su]?mov [wx].*\]",
    gather=r"(ld|st)\w+ .*\[.*\bz\d",
)

# By e_machine in the ELF header.
ARCHITECTURES = {62: X86_64, 183: AARCH64}

Code = dict[int, str]


def functions(library: str, architecture: Architecture) -> Iterator[tuple[str, Code]]:
    """The name and the instructions of each function in the kernels' module."""
    command = [*architecture.objdump, "--disassemble", "--demangle", "--no-show-raw-insn", library]
    listing = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    for name, body in re.findall(r"^\w+ <(.*\bkernel::.*)>:\n((?:.+\n)+)", listing, re.MULTILINE):
        lines = re.findall(r"^ *(\w+):\t([^<\n]*)", body, re.MULTILINE)
        yield name, {int(address, 16): " ".join(text.split()) for address, text in lines}


def in_loops(code: Code, architecture: Architecture) -> list[str]:
    """The instructions that can be reached from themselves."""
    successors: dict[int, list[int]] = {address: [] for address in code}
    for address, following in zip(code, list(code)[1:]):
        if not re.match(architecture.no_fall_through, code[address]):
            successors[address].append(following)
    for address, text in code.items():
        target = re.match(architecture.branch, text) and re.search(r" ([0-9a-f]+)$", text)
        if target and int(target[1], 16) in code:
            successors[address].append(int(target[1], 16))

    def reachable(start: int) -> set[int]:
        seen, waiting = set(), list(successors[start])
        while waiting:
            if (address := waiting.pop()) not in seen:
                seen.add(address)
                waiting += successors[address]
        return seen

    # Every loop holds the target of a backward branch.
    heads = {to for address in code for to in successors[address] if to <= address}
    looping: set[int] = set()
    for head in heads:
        if head in (after := reachable(head)):
            looping |= {address for address in after if head in reachable(address)}
    return [code[address] for address in sorted(looping)]


def scalar_fault(loop: list[str], architecture: Architecture, level: Level) -> str | None:
    accesses = [text for text in loop if re.match(architecture.access, text)]
    stores = [text for text in accesses if re.match(architecture.store, text)]
    if not stores:
        return "no loop stores a result"
    faults = [
        *(f"a scalar access: {text}" for text in accesses if not re.match(architecture.vector, text)),
        *(f"a narrow store: {text}" for text in stores if not re.search(level.whole, text)),
        *(f"scalar work: {text}" for text in loop if re.match(architecture.by_lane, text)),
    ]
    return f"its loop has {faults[0]}" if faults else None


def check(library: str) -> bool:
    architecture = ARCHITECTURES[int.from_bytes(Path(library).read_bytes()[18:20], "little")]
    missing = {
        f"{operation} {element} {level.name}"
        for operations, elements in KERNELS
        for operation in operations.split()
        for element in elements.split()
        for level in architecture.levels.values()
    }
    faults, vectorised = [], 0
    exempt: dict[str, list[str]] = {}
    for symbol, code in functions(library, architecture):
        if gathers := [text for text in code.values() if re.match(architecture.gather, text)]:
            faults.append(f"{symbol}: {gathers[0]}")
        plain = re.sub(r"(\w+::)+(?=[A-Z])|(?<=,) ", "", symbol)
        parts = re.fullmatch(r"<(\w+) as Kernels<(.*)>>::levels::(\w+)", plain)
        if not parts:
            continue
        level = architecture.levels[parts[3]]
        name = f"{parts[1]} {parts[2]} {level.name}"
        if name not in missing:
            faults.append(f"{name}: not a kernel that this script knows")
        missing.discard(name)
        fault = scalar_fault(in_loops(code, architecture), architecture, level)
        reason = next((why for pattern, why in EXEMPT.items() if re.fullmatch(pattern, name)), None)
        if not fault:
            vectorised += 1
        elif reason:
            exempt.setdefault(reason, []).append(name)
        else:
            faults.append(f"{name}: {fault}")
    faults += [f"{name}: not found" for name in sorted(missing)]
    for reason, names in exempt.items():
        print(f"Exempt, as {reason}: {', '.join(sorted(names))}")
    for fault in faults:
        print(f"FAIL {fault}")
    exemptions = sum(map(len, exempt.values()))
    print(f"{library}: {vectorised} kernels vectorised, {exemptions} exempt, {len(faults)} faults")
    return not faults


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    results = [check(library) for library in sys.argv[1:]]
    sys.exit(not all(results))
