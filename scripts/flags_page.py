#!/usr/bin/env python3
"""flags_page.py FOLDER [PAGE]

Prints docs/reference/flags.md, from the --help of the programs in FOLDER. Given PAGE, it fails
if that differs.
"""

import difflib
import re
import subprocess
import sys
import textwrap
from pathlib import Path

PROGRAMS = [
    "train",
    "predict",
    "generate",
    "export",
    "sweep",
    "batch",
    "bag",
    "check",
    "bench",
    "chess",
]
HEAD = """# Flags

Each program's `--help`, as `scripts/docs` collects it. A flag that an earlier program has
explained is only named. [programs.md](programs.md) has the files and summary keys.
"""


def help_of(folder: Path, command: str) -> str:
    program, *words = command.split()
    return subprocess.check_output([folder / program, *words, "--help"], text=True)


def page(folder: Path) -> str:
    commands = []
    for program in PROGRAMS:
        commands.append(f"reel-{program}")
        listed = re.search(r"^Commands:\n((?:.+\n)*)", help_of(folder, commands[-1]), re.MULTILINE)
        names = re.findall(r"^  (\w+)", listed[1], re.MULTILINE) if listed else []
        commands += [f"reel-{program} {name}" for name in names]

    text = HEAD
    first_use: dict[str, str] = {}
    for command in commands:
        usage, *sections = help_of(folder, command).rstrip().split("\n\n")
        kept = [usage]
        for section in sections:
            title, *entries = re.split(r"\n(?=  \S)", section)
            is_shared = {
                e: e.startswith("  -") and first_use.setdefault(e, command) != command
                for e in entries
            }
            shared = [entry.split()[0] for entry in entries if is_shared[entry]]
            lines = [entry for entry in entries if not is_shared[entry]]
            if shared:
                lines += textwrap.wrap(
                    " ".join(["as above:", *shared]),
                    100,
                    initial_indent="  ",
                    subsequent_indent="    ",
                    break_on_hyphens=False,
                )
            kept.append("\n".join([title, *lines]))
        text += f"\n## {command}\n\n```\n" + "\n\n".join(kept) + "\n```\n"
    return text


if __name__ == "__main__":
    fresh = page(Path(sys.argv[1]))
    if len(sys.argv) == 2:
        print(fresh, end="")
    elif changes := list(
        difflib.unified_diff(Path(sys.argv[2]).read_text().splitlines(), fresh.splitlines())
    ):
        sys.exit("\n".join([*changes, f"{sys.argv[2]} is stale; run scripts/docs"]))
