#!/usr/bin/env python3
"""Runs clang-tidy once on every source of a build: tidy.py BUILD_FOLDER [PATH_PREFIX...]

clang cannot read nvcc's commands, so a .cu file is checked as the simulator compiles it.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory


def one_command_each(build: Path, prefixes: list[Path]) -> dict[str, dict[str, str]]:
    """By file. The simulator compiles some files once for each sanitizer."""
    commands: dict[str, dict[str, str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        wanted = any(Path(entry["file"]).is_relative_to(prefix) for prefix in prefixes)
        if wanted and "nvcc" not in entry["command"]:
            commands.setdefault(entry["file"], entry)
    return commands


@cache
def gcc_headers() -> str:
    """For omp.h: the packages with clang's own copy exclude each other from version to version."""
    return subprocess.check_output(["g++", "-print-file-name=include"], text=True).strip()


def passes(file: str, database: str) -> bool:
    command = ["clang-tidy-22", "-p", database, "--quiet", file]
    command.append("--extra-arg=-Wno-unknown-warning-option")  # the commands may be g++'s
    command.append("--extra-arg=-Wno-c2y-extensions")  # Google Benchmark's __COUNTER__
    command.append(f"--extra-arg=-idirafter{gcc_headers()}")
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        print(run.stdout or run.stderr, flush=True)
    return run.returncode == 0


def main() -> None:
    prefixes = [Path(prefix).resolve() for prefix in sys.argv[2:] or ["."]]
    commands = one_command_each(Path(sys.argv[1]), prefixes)
    with TemporaryDirectory() as database, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        results = list(pool.map(lambda file: passes(file, database), commands))
    print(f"clang-tidy: {results.count(True)} of {len(results)} files are clean")
    sys.exit(0 if results and all(results) else 1)


if __name__ == "__main__":
    main()
