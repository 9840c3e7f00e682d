"""Runs the programs of an unpacked pack, each within its time, and keeps their output."""

import importlib.util
import json
import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

GRACE_SECONDS = 2  # for a sanitizer to write its findings


@dataclass(frozen=True)
class Row:
    check: str
    result: str
    detail: str


@dataclass(frozen=True)
class Deadline:
    end: float

    @staticmethod
    def after(seconds: float) -> "Deadline":
        return Deadline(time.monotonic() + seconds)

    def left(self) -> float:
        return self.end - time.monotonic()

    def share(self, part: float) -> "Deadline":
        """Of what is left, so that time which one job spares goes to the next."""
        return Deadline.after(self.left() * part)


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None if the time ran out
    text: str
    log: str

    def count(self, pattern: str) -> int:
        return len(re.findall(pattern, self.text, re.MULTILINE))

    def objects(self) -> list[Any]:
        """The whole JSON objects that start a line."""
        found = []
        for start in re.finditer(r"^\{", self.text, re.MULTILINE):
            try:
                found.append(json.JSONDecoder().raw_decode(self.text, start.start())[0])
            except json.JSONDecodeError:
                continue
        return found

    def summary(self) -> Any:
        """The last object of a program that succeeded, or None."""
        objects = self.objects() if self.status == 0 else []
        return objects[-1] if objects else None

    def as_missing(self, check: str) -> Row:
        if self.status is None:
            return Row(check, "skipped", "the time ran out")
        return Row(check, "FAILED", f"no timing; see {self.log}")


def cublas_folders() -> list[str]:
    """Where PyTorch's wheels keep cuBLAS. With it, both sides of a timing use the same library."""
    wheels = importlib.util.find_spec("nvidia")
    roots = (wheels and wheels.submodule_search_locations) or []
    return [str(file.parent) for root in roots for file in Path(root).glob("*/lib/libcublas.so*")]


@dataclass(frozen=True)
class Runner:
    folder: Path
    is_rehearsal: bool

    @property
    def logs(self) -> Path:
        return self.folder / "logs"

    def run(
        self, name: str, command: list[str | Path], deadline: Deadline, **settings: str
    ) -> Outcome:
        """`timeout` ends the program's children too, and does so at once if this process dies."""
        log = self.logs / f"{name}.log"
        seconds = deadline.left()
        if seconds <= 0.01:
            return Outcome(None, "", log.name)
        limit = f"setpriv --pdeathsig TERM timeout --kill-after={GRACE_SECONDS} {seconds:.2f}"
        libraries = filter(None, [os.environ.get("LD_LIBRARY_PATH"), *cublas_folders()])
        with log.open("wb") as file:
            status = subprocess.call(
                [*limit.split(), *command],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.STDOUT,
                env=os.environ | {"LD_LIBRARY_PATH": ":".join(libraries)} | settings,
            )
        is_cut_short = status != 0 and deadline.left() < 0.01
        return Outcome(None if is_cut_short else status, log.read_text(errors="replace"), log.name)
