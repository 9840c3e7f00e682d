#!/usr/bin/env python3
"""Runs clang-tidy once on every source of a build: tidy.py BUILD_FOLDER [PATH_PREFIX...]

clang cannot read nvcc's commands, so a .cu file is checked as the simulator compiles it. Reading
the standard library takes half of a file's time, so it is precompiled for each set of flags.
"""

import json
import os
import shlex
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

Flags = tuple[str, ...]

COMMON_HEADERS = (
    "algorithm array cmath cstdint filesystem functional map memory optional span string "
    "string_view utility vector fmt/format.h"
)
TEST_FLAG = "-DGTEST_HAS_PTHREAD=1"
FILES_THAT_REPAY_PRECOMPILING = 4
# A generated source holds a .cu file or a whole program. Neither is a header.
NOT_FOR_GENERATED = "--checks=-misc-*-in-header*,-misc-use-internal-linkage"


def one_command_each(build: Path, prefixes: list[Path]) -> dict[str, dict[str, str]]:
    """By file. The simulator compiles some files once for each sanitizer."""
    commands: dict[str, dict[str, str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        wanted = any(Path(entry["file"]).is_relative_to(prefix) for prefix in prefixes)
        if wanted and "nvcc" not in entry["command"]:
            commands.setdefault(entry["file"], entry)
    return commands


def language_flags(command: str) -> Flags:
    """Those that a precompiled header must share with the file that uses it."""
    starts = ("-O", "-f", "-std=", "-pthread", "-DNDEBUG", "-DFMT_", TEST_FLAG)
    return tuple(flag for flag in shlex.split(command) if flag.startswith(starts))


def precompile(flags: Flags, header: Path) -> list[str]:
    """Gives the arguments that make clang-tidy use the result."""
    names = COMMON_HEADERS.split() + (["gmock/gmock.h"] if TEST_FLAG in flags else [])
    header.write_text("".join(f"#include <{name}>\n" for name in names))
    result = f"{header}.pch"
    options = ["-x", "c++-header", "-w", "-fpch-instantiate-templates", *flags]
    subprocess.run(["clang++-22", *options, header, "-o", result], check=True)
    return ["-include-pch", result]


@cache
def gcc_headers() -> str:
    """For omp.h: the packages with clang's own copy exclude each other from version to version."""
    return subprocess.check_output(["g++", "-print-file-name=include"], text=True).strip()


def passes(file: str, database: Path, precompiled: list[str], generated: bool) -> bool:
    extra = [
        "-Wno-unknown-warning-option",  # the commands may be g++'s
        "-Wno-c2y-extensions",  # Google Benchmark's __COUNTER__
        f"-idirafter{gcc_headers()}",
        *precompiled,
    ]
    command = ["clang-tidy-22", "-p", str(database), "--quiet", file]
    command += [f"--extra-arg={argument}" for argument in extra]
    command += [NOT_FOR_GENERATED] if generated else []
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        print(run.stdout or run.stderr, flush=True)
    return run.returncode == 0


def main() -> None:
    prefixes = [Path(prefix).resolve() for prefix in sys.argv[2:] or ["."]]
    build = Path(sys.argv[1]).resolve()
    commands = one_command_each(build, prefixes)
    flags_of = {file: language_flags(entry["command"]) for file, entry in commands.items()}
    with TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        work = Path(folder)
        (work / "compile_commands.json").write_text(json.dumps(list(commands.values())))
        precompiled = {
            flags: precompile(flags, work / f"{number}.h")
            for number, (flags, files) in enumerate(Counter(flags_of.values()).items())
            if files >= FILES_THAT_REPAY_PRECOMPILING
        }

        def check(file: str) -> bool:
            generated = Path(file).is_relative_to(build)
            return passes(file, work, precompiled.get(flags_of[file], []), generated)

        results = list(pool.map(check, commands))
    print(f"clang-tidy: {results.count(True)} of {len(results)} files are clean")
    sys.exit(0 if results and all(results) else 1)


if __name__ == "__main__":
    main()
