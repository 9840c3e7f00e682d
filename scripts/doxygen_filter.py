#!/usr/bin/env python3
"""Prints a header with its comments as Doxygen needs them, so that the headers stay plain.

- The comment at the top describes the file.
- A comment holds for every declaration down to the next blank line that has none of its own.
- "PyTorch: NAME" at a comment's end becomes an entry in the index of equivalents. A * there stands
  for the declaration's own name.
"""

import re
import sys
from pathlib import Path

COMMENT = re.compile(r"( *)///? ?(.*)")
NOT_A_DECLARATION = re.compile(r" *(}|#|(public|protected|private):|namespace |friend )")


def doc_comment(lines: list[str], declaration: str) -> str:
    text, _, torch = "\n".join(lines).partition("PyTorch: ")
    if torch:
        name = re.search(r"(\w+)(\(|;| \{| :| final)", declaration)
        text += "\n@torch " + torch.replace("*", name[1] if name else "")
    return "".join(f"/// {line}\n" for line in text.splitlines())


def filtered(header: str) -> str:
    top = re.match(r"(//.*\n)*", header)
    assert top
    out = ["/// @file\n", re.sub(r"(?m)^//", "///", top[0]), "\n"]
    groups: dict[int, list[str]] = {}  # the comment in force, by indentation
    pending: list[str] = []
    is_start = True
    for line in header[top.end() :].splitlines(keepends=True):
        if comment := COMMENT.match(line):
            pending.append(comment[2])
            continue
        indent = len(line) - len(line.lstrip(" "))
        if not line.strip():
            groups.clear()
        elif is_start and not NOT_A_DECLARATION.match(line):
            groups = {depth: lines for depth, lines in groups.items() if depth <= indent}
            is_field = "(" not in line and indent > 0
            lines = pending or ([] if is_field else groups.get(indent, []))
            groups[indent] = lines
            out.append(doc_comment(lines, line))
        pending = []
        code = line.partition("//")[0].strip()
        is_start = not code or code[-1] in ";{}" or bool(NOT_A_DECLARATION.match(line))
        out.append(line)
    return "".join(out)


if __name__ == "__main__":
    print(filtered(Path(sys.argv[1]).read_text()), end="")
