#!/usr/bin/env python3
"""Runs clang-tidy once on every source of a build: tidy.py BUILD_FOLDER [PATH_PREFIX...]

clang cannot read nvcc's commands, so a .cu file is checked as the simulator compiles it. Most of a
file's time goes on its headers, so the sources of a unity build are checked together. They are
pasted into one file, because some checks pass over whatever is included.
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

INCLUDED_SOURCE = re.compile(r'#include "(/.+\.(?:cpp|cu))"')


@dataclass
class Unit:
    """One run of clang-tidy."""

    entry: dict[str, str]  # of compile_commands.json
    lines: list[tuple[Path, int, str]]  # each with the file and the line that it came from


def lines_of(file: Path) -> list[tuple[Path, int, str]]:
    """A generated file stands for the sources that it includes."""
    lines = []
    for number, text in enumerate(file.read_text().splitlines(), 1):
        included = INCLUDED_SOURCE.match(text)
        lines += lines_of(Path(included[1])) if included else [(file, number, text)]
    return lines


def units_of(build: Path, prefixes: list[Path]) -> list[Unit]:
    """The longest first. A source that several targets compile is checked with the first."""
    units = []
    seen: set[Path] = set()
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if "nvcc" in entry["command"]:
            continue
        lines = lines_of(Path(entry["file"]))
        sources = {file for file, _, _ in lines if not file.is_relative_to(build)} - seen
        wanted = {file for file in sources if any(map(file.is_relative_to, prefixes))}
        if wanted:
            seen |= wanted
            kept = [line for line in lines if line[0] in wanted or line[0].is_relative_to(build)]
            units.append(Unit(entry, kept))
    return sorted(units, key=lambda unit: -len(unit.lines))


def pasted(unit: Unit) -> str:
    """Without the includes that an earlier source has had, which would count as repeats."""
    first_user: dict[str, Path] = {}
    texts = []
    for file, _, text in unit.lines:
        header = text.split()[1] if text.startswith("#include ") else ""
        is_repeat = header and first_user.setdefault(header, file) != file
        texts.append("" if is_repeat else text)
    return "\n".join(texts) + "\n"


@cache
def gcc_headers() -> str:
    """For omp.h: the packages with clang's own copy exclude each other from version to version."""
    return subprocess.check_output(["g++", "-print-file-name=include"], text=True).strip()


def passes(unit: Unit, build: Path) -> bool:
    sources = list(dict.fromkeys(file for file, _, _ in unit.lines))
    originals = [file for file in sources if not file.is_relative_to(build)]
    with TemporaryDirectory(dir=build) as folder:
        file = Path(unit.entry["file"])
        if file.is_relative_to(build):
            file = Path(folder) / "pasted.cpp"
            file.write_text(pasted(unit))
        entry = unit.entry | {
            "file": str(file),
            "command": unit.entry["command"].replace(unit.entry["file"], str(file)),
        }
        (Path(folder) / "compile_commands.json").write_text(json.dumps([entry]))
        config = next(
            path for parent in originals[0].parents if (path := parent / ".clang-tidy").exists()
        )
        extra = [
            "-Wno-unknown-warning-option",  # the commands may be g++'s
            "-Wno-c2y-extensions",  # Google Benchmark's __COUNTER__
            f"-idirafter{gcc_headers()}",
            *dict.fromkeys(f"-iquote{source.parent}" for source in originals),
        ]
        command = ["clang-tidy-22", "-p", folder, f"--config-file={config}", "--quiet", str(file)]
        command += [f"--extra-arg={argument}" for argument in extra]
        run = subprocess.run(command, capture_output=True, text=True, check=False)

    def origin(place: re.Match[str]) -> str:
        source, number, _ = unit.lines[int(place[1]) - 1]
        return f"{source}:{number}"

    if run.returncode != 0:
        print(
            re.sub(rf"{re.escape(str(file))}:(\d+)", origin, run.stdout or run.stderr), flush=True
        )
    return run.returncode == 0


def main() -> None:
    prefixes = [Path(prefix).resolve() for prefix in sys.argv[2:] or ["."]]
    build = Path(sys.argv[1]).resolve()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda unit: passes(unit, build), units_of(build, prefixes)))
    print(f"clang-tidy: {results.count(True)} of {len(results)} units are clean")
    sys.exit(0 if results and all(results) else 1)


if __name__ == "__main__":
    main()
