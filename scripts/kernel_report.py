#!/usr/bin/env python3
"""Report on reel's hot CUDA kernels from their disassembly; no GPU is needed.

For each: registers, shared memory, occupancy, and the instructions of its inner loop. That is the
innermost loop of a matrix product or else of loads; of several, the busiest. Exit status 1 if an
inner loop spills or divides integers, or a tf32 or bf16 kernel's has no tensor-core instruction.
"""

import argparse
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

HOT = (
    "(multiply_tiles|(linear|filter|query|key)_gradients?|attend|convolve_channels"
    r"|sum_strips|normalize\w*|bias_and\w*|\w+_pool\w*|scatter_add_rows)<(?!.*double)"
)
# Warps and KiB of shared memory that a multiprocessor holds.
LIMITS = {"sm_75": (32, 64), "sm_80": (64, 164), "sm_90": (64, 228), "sm_120": (48, 100)}
REGISTER_FILE = 1 << 16
KINDS = {
    "tensor": "HMMA",
    "fma": "FFMA|DFMA",
    "global": "LDG|STG",
    "shared": "LDS|LDSM|STS",
    "integer": "U?(IMAD|IADD3?|VIADD|LEA|LOP3|SHF|ISETP|SEL|MOV)",
}
# A GPU divides integers through a float's reciprocal, and only that converts rounding upwards.
DIVISION = re.compile(r"U?I2F\S*\.RP")
ROUNDINGS = {
    "(reel::Precision)0": "float32",
    "(reel::Precision)1": "tf32",
    "(reel::Precision)2": "bf16",
}


@dataclass
class Kernel:
    name: str
    architecture: str
    resources: dict[str, int]
    code: dict[int, str] = field(default_factory=dict)  # by address, without predicates

    def between(self, first: int, last: int) -> list[str]:
        return [text for address, text in self.code.items() if first <= address <= last]

    def inner_loops(self) -> list[list[str]]:
        """Those with the most of the kernel's main work; a loop is a branch backwards."""
        spans = [
            (int(found[1], 16), address)
            for address, text in self.code.items()
            if (found := re.match(r"BRA\S* .*?0x(\w+)", text)) and int(found[1], 16) < address
        ]
        loops = {span: self.between(*span) for span in spans}
        if self.name.startswith("sum_strips"):  # it reads its rows before threads meet
            loops = {
                span: loop
                for span, loop in loops.items()
                if not re.search("SHFL|BAR|STS", "".join(loop))
            }
        for kind, least in (("tensor", 1), ("fma", 256), ("global", 1)):
            working = [span for span, loop in loops.items() if count(loop, kind) >= least]
            inner = [
                loops[span]
                for span in working
                if not any(span[0] <= other[0] and other[1] < span[1] for other in working)
            ]
            if inner:
                return sorted(inner, key=lambda loop: -count(loop, kind))
        return [[]]

    def divides(self, loop: list[str]) -> bool:
        """In the loop itself or, for 64 bits, in a routine that it calls."""
        called = [int(text.split("0x")[1], 16) for text in loop if re.match(r"CALL.*0x", text)]
        routines = [text for start in called for text in self.between(start, start + 64)]
        return any(DIVISION.match(text) for text in loop + routines)

    def threads(self) -> int:
        if "Tile<128, 128" in self.name:
            return 256
        if re.match(r"(attend|query_gradient|key_gradients)<", self.name):
            return 64 if "<double" in self.name else 128
        return 128 if re.match("multiply_tiles|(linear|filter)_gradients", self.name) else 256

    def occupancy(self) -> str:
        if self.architecture not in LIMITS:
            return "?"
        most_warps, kib = LIMITS[self.architecture]
        warps = self.threads() // 32
        per_warp = -(-self.resources["REG"] // 8) * 8 * 32
        by_registers = REGISTER_FILE // 4 // per_warp * 4 // warps  # four schedulers share the file
        by_shared = kib * 1024 // (self.resources["SHARED"] + 1024)
        return f"{min(by_registers, by_shared, most_warps // warps) * warps / most_warps:.0%}"

    def faults(self) -> Iterator[str]:
        loops = self.inner_loops()
        if any(text.startswith(("LDL", "STL")) for loop in loops for text in loop):
            yield "uses local memory"
        if any(map(self.divides, loops)):
            yield "divides"
        rounds = re.search("tf32|bf16", self.name) and self.architecture != "sm_75"
        if rounds and count(loops[0], "tensor") == 0:
            yield "has no tensor-core instruction"


def count(loop: list[str], kind: str) -> int:
    opcodes = Counter(re.split(r"[. ]", text)[0] for text in loop)
    return sum(times for opcode, times in opcodes.items() if re.fullmatch(KINDS[kind], opcode))


def output_of(*command: str | Path, given: str = "") -> str:
    return subprocess.run(
        command, input=given, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def short_name(demangled: str) -> str:
    name = demangled.replace("(anonymous namespace)::", "").removeprefix("void ")
    for number, word in ROUNDINGS.items():
        name = name.replace(number, word)
    return re.sub(r"\w+::", "", name.split("(")[0]).replace(" >", ">")


def kernels_in(file: Path, pattern: str) -> list[Kernel]:
    usage = output_of("cuobjdump", "--dump-resource-usage", file)
    symbols = sorted(set(re.findall(r"Function (\S+):", usage)))
    demangled = output_of("c++filt", given="\n".join(symbols)).splitlines()
    names = dict(zip(symbols, map(short_name, demangled), strict=True))
    kernels = {}
    for section in usage.split("arch = ")[1:]:
        architecture = section.split()[0]
        for symbol, line in re.findall(r"Function (\S+):\n(.*)", section):
            resources = {key: int(value) for key, value in re.findall(r"(\w+):(\d+)", line)}
            if re.search(pattern, names[symbol]):
                kernels[architecture, symbol] = Kernel(names[symbol], architecture, resources)
    if not kernels:
        return []
    chosen = ",".join({symbol for _, symbol in kernels})
    for section in output_of("cuobjdump", "--dump-sass", "--function", chosen, file).split(
        "arch = "
    )[1:]:
        for function in section.split("Function : ")[1:]:
            lines = re.findall(r"/\*(\w{4,})\*/\s+(?:@\S+ )?([^;\n]+);", function)
            kernel = kernels[section.split()[0], function.split()[0]]
            kernel.code = {int(address, 16): text for address, text in lines}
    return sorted(kernels.values(), key=lambda kernel: (kernel.architecture, kernel.name))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "files", nargs="+", type=Path, help="with native code, such as build/lib/libreel.so"
    )
    parser.add_argument("--kernels", default=HOT, help="a pattern for their names")
    arguments = parser.parse_args()
    try:
        kernels = [each for file in arguments.files for each in kernels_in(file, arguments.kernels)]
    except (OSError, subprocess.CalledProcessError) as error:
        parser.error(f"{error}; cuobjdump and nvdisasm must be on the PATH")
    if not kernels:
        parser.error("no such kernel has native code there; see CMAKE_CUDA_ARCHITECTURES")

    def show(*cells: object) -> None:
        print("".join(f"{cell:>10}" for cell in cells[:-1]), cells[-1], sep="  ")

    show("code", "registers", "shared", "occupancy", "loop", *KINDS, "kernel")
    faults = []
    for kernel in kernels:
        loop = kernel.inner_loops()[0]
        resources = kernel.resources["REG"], kernel.resources["SHARED"], kernel.occupancy()
        show(
            kernel.architecture,
            *resources,
            len(loop),
            *(count(loop, kind) for kind in KINDS),
            kernel.name,
        )
        faults += [
            f"{kernel.architecture} {kernel.name}: its inner loop {each}"
            for each in kernel.faults()
        ]
    print(*faults, sep="\n", end="\n" * bool(faults), file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
