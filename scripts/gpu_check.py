#!/usr/bin/env python3
"""Check reel on a real GPU: the tests, compute-sanitizer, and timings beside PyTorch and JAX.

  gpu-check pack   build, and gather what a bare GPU machine needs in build/gpu-pack
  gpu-check run    on that machine: run the checks and print one table
  gpu-check        both

Exit status: 0 if nothing failed, 1 if a check failed, 2 if the checks could not start.
"""

import argparse
import contextlib
import importlib.util
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpu_pack import FORMAT_VERSION, ROOT, CannotStart, make_pack, note, unpack_programs

SCRIPT = Path(__file__).resolve()

STAGES = ("tests", "sanitizers", "steps", "scaling")
TEST_SHARDS = 4
SANITIZERS = ("memcheck", "racecheck", "initcheck", "synccheck")
SANITIZED_TESTS = "*.MatchesTheReference:Backend.*:EdgeCase.*:Kernel.*:Replayed.*:Training.*-Large*"
MODELS = ("digits-mlp", "small-cnn", "chess-mlp", "chess-conv", "deep-conv", "alexnet", "vgg11")
ENSEMBLE_MEMBERS = 64
NO_GPU_STATUS = 77


@dataclass(frozen=True)
class Row:
    check: str
    result: str
    detail: str


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None if the time ran out
    text: str
    log: Path

    def count(self, pattern: str) -> int:
        return len(re.findall(pattern, self.text, re.MULTILINE))

    def last_json(self) -> Any:
        """The last object in the output of a program that succeeded, or None."""
        starts = [found.start() for found in re.finditer(r"^\{", self.text, re.MULTILINE)]
        if self.status != 0 or not starts:
            return None
        return json.JSONDecoder().raw_decode(self.text, starts[-1])[0]

    def as_missing(self, check: str) -> Row:
        why = "the time ran out" if self.status is None else "no timing"
        return Row(check, "FAILED", f"{why}; see {self.log}")

    @property
    def passed(self) -> int:
        return self.count(r"^\[ +OK \]")

    @property
    def planned(self) -> int:
        return sum(map(int, re.findall(r"\] Running (\d+) tests? from", self.text)))

    @property
    def failed(self) -> bool:
        return self.status not in (0, None) or self.count(r"^\[ +FAILED +\]") > 0


def cublas_folders() -> list[str]:
    """Where PyTorch's wheels keep cuBLAS. With it, both sides of a timing use the same library."""
    wheels = importlib.util.find_spec("nvidia")
    roots = (wheels and wheels.submodule_search_locations) or []
    return [str(file.parent) for root in roots for file in Path(root).glob("*/lib/libcublas.so*")]


def stop(process: subprocess.Popen[bytes]) -> None:
    """Ends a process and its children: gently first, so that a sanitizer writes its findings."""
    for request in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, request)
            process.wait(3)


class Checks:
    def __init__(self, pack: Path, logs: Path) -> None:
        if not (pack / "pack.json").exists():
            raise CannotStart(f"{pack} holds no pack; make one with 'gpu-check pack'")
        manifest = json.loads((pack / "pack.json").read_text())
        if manifest["version"] > FORMAT_VERSION:
            raise CannotStart(f"{pack} has version {manifest['version']}; use the script in it")
        unpack_programs(pack)
        self.rehearsal = bool(manifest["rehearsal"])
        self.timed_device = "cpu" if self.rehearsal else "cuda"
        self.pack = pack
        self.tests = pack / "bin/cuda_tests"
        self.logs = logs
        logs.mkdir(parents=True, exist_ok=True)
        folders = [os.environ.get("LD_LIBRARY_PATH"), *cublas_folders()]
        self.environment = os.environ | {"LD_LIBRARY_PATH": ":".join(filter(None, folders))}

    def run(self, name: str, command: list[str | Path], seconds: float, **settings: str) -> Outcome:
        log = self.logs / f"{name}.log"
        with log.open("wb") as file:
            process = subprocess.Popen(
                command,
                stdout=file,
                stderr=subprocess.STDOUT,
                env=self.environment | settings,
                start_new_session=True,
            )
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            stop(process)
        return Outcome(status, log.read_text(errors="replace"), log)

    def device(self) -> str:
        outcome = self.run("device", [self.tests, "--gtest_filter=-*"], 20)
        if outcome.status == NO_GPU_STATUS:
            raise CannotStart(f"no usable GPU on this machine ({outcome.text.strip()})")
        found = re.search(r"^device: (.*)", outcome.text, re.MULTILINE)
        if outcome.status != 0 or not found:
            raise CannotStart(f"the test program does not start: {outcome.text.strip()}")
        return found[1]

    def test(self, seconds: float) -> list[Row]:
        def run_shard(shard: int) -> Outcome:
            settings = {"GTEST_TOTAL_SHARDS": str(TEST_SHARDS), "GTEST_SHARD_INDEX": str(shard)}
            return self.run(f"tests-{shard}", [self.tests], seconds, **settings)

        with ThreadPoolExecutor(TEST_SHARDS) as pool:
            shards = list(pool.map(run_shard, range(TEST_SHARDS)))
        tally = f"{sum(s.passed for s in shards)} of {sum(s.planned for s in shards)} passed"
        for shard in shards:
            if shard.failed:
                return [Row("tests", "FAILED", f"{tally}; see {shard.log}")]
        if any(shard.status is None for shard in shards):
            return [Row("tests", "FAILED", f"{tally} when the time ran out")]
        return [Row("tests", "ok", tally)]

    def sanitize(self, seconds: float) -> list[Row]:
        if not shutil.which("compute-sanitizer"):
            result = "skipped" if self.rehearsal else "FAILED"
            return [
                Row(tool, result, "compute-sanitizer is not on the PATH") for tool in SANITIZERS
            ]
        with ThreadPoolExecutor(len(SANITIZERS)) as pool:
            return list(pool.map(lambda tool: self.sanitize_with(tool, seconds), SANITIZERS))

    def sanitize_with(self, tool: str, seconds: float) -> Row:
        # One test makes cudaMalloc fail on purpose, and reel checks every call's status itself.
        launcher = f"compute-sanitizer --tool {tool} --error-exitcode 1 --report-api-errors no"
        # Shuffled, so that a run that is cut short has still sampled all kinds of kernels.
        options = [f"--gtest_filter={SANITIZED_TESTS}", "--gtest_shuffle", "--gtest_random_seed=1"]
        settings = {"REEL_LAUNCHER": launcher, "REEL_TEST_EXACT_MEMORY": "1"}
        outcome = self.run(tool, [self.tests, *options], seconds, **settings)

        tally = f"{outcome.passed} of {outcome.planned} tests"
        # A run that is cut short has no summary, but each finding names a place, indented.
        findings = outcome.count(r"^=+ {2,}\S")
        if outcome.failed or findings > 0 or outcome.passed == 0:
            return Row(tool, "FAILED", f"{tally} passed; see {outcome.log}")
        if outcome.status is None:
            return Row(tool, "partial", f"{tally} clean when the time ran out")
        return Row(tool, "ok", f"{tally} clean")

    def time_steps(self, seconds: float) -> list[Row]:
        end = time.monotonic() + seconds
        return [self.time_step(model, end - time.monotonic()) for model in MODELS]

    def time_step(self, model: str, seconds: float) -> Row:
        peers = ["eager", "jax"] if self.rehearsal else ["eager", "graph", "jax"]
        options = ["--device", self.timed_device, "--rounds", "1", "--seconds", "1", "--json"]
        command: list[str | Path] = [sys.executable, self.pack / "bench/compare.py", model]
        command += [*options, "--bin", self.pack / "bin", "--peers", *peers]
        outcome = self.run(model, command, max(seconds, 0), TF32="")  # float32 on all sides
        if not (timing := outcome.last_json()):
            return outcome.as_missing(model)
        ours, theirs = timing["reel_ms"], timing["peer_ms"]
        detail = f"{ours:.3f} ms a step on {self.timed_device}; " + ", ".join(
            f"{peer} {ms:.3f} ({ms / ours:.2f}x)" for peer, ms in theirs.items()
        )
        return Row(model, f"{min(theirs.values()) / ours:.2f}x", detail)

    def time_scaling(self, seconds: float) -> list[Row]:
        return [self.time_elementwise(seconds / 3), self.time_ensemble(seconds / 3)]

    def time_elementwise(self, seconds: float) -> Row:
        options = [f"--device={self.timed_device}", "--benchmark_format=json"]
        options.append("--benchmark_filter=forward/(copy|relu|sigmoid)/images:2048")
        outcome = self.run("elementwise", [self.pack / "bin/reel-bench", *options], seconds)
        if not (report := outcome.last_json()):
            return outcome.as_missing("elementwise")
        rates = {run["name"].split("/")[1]: run["bytes"] for run in report["benchmarks"]}
        detail = ", ".join(f"{name} {rate / 1e9:.0f} GB/s" for name, rate in rates.items())
        return Row("elementwise", f"{min(rates.values()) / rates['copy']:.0%}", detail)

    def time_ensemble(self, seconds: float) -> Row:
        table = self.logs / "random-digits.csv"
        draw = random.Random(0).randrange
        rows = [[*(str(draw(256)) for _ in range(144)), f"c{draw(10)}"] for _ in range(5000)]
        header = [f"x{column}" for column in range(145)]
        table.write_text("".join(",".join(row) + "\n" for row in [header, *rows]))

        flags = f"--model digits-mlp --device {self.timed_device} --lr 0.01 --json --quiet"
        flags += f" --no-plots --overwrite --epochs {1 if self.rehearsal else 500}"
        times = []
        for members in (1, ENSEMBLE_MEMBERS):
            command: list[str | Path] = [self.pack / "bin/reel-bag", *flags.split()]
            command += ["--data", table, "--out", self.logs / "ensemble"]
            outcome = self.run("ensemble", [*command, f"--network-count={members}"], seconds)
            if not (summary := outcome.last_json()):
                return outcome.as_missing("ensemble")
            times.append(summary["seconds"])
        detail = (
            f"{ENSEMBLE_MEMBERS} digits-mlp members take {times[1]:.3g} s, one {times[0]:.3g} s"
        )
        return Row("ensemble", f"{times[1] / times[0]:.1f}x", detail)


def run_checks(checks: Checks, stages: list[str], seconds: float) -> bool:
    device = checks.device()
    rows = [Row("device", "rehearsal" if checks.rehearsal else "ok", device)]
    methods = (checks.test, checks.sanitize, checks.time_steps, checks.time_scaling)
    for name, stage in zip(STAGES, methods, strict=True):
        if name in stages:
            note(f"{name}, for at most {seconds:.0f} s")
            rows += stage(seconds)
    for row in [Row("check", "result", "detail"), *rows]:
        print(f"{row.check:<13}{row.result:<11}{row.detail}")
    return all(row.result != "FAILED" for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="gpu-check", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", nargs="?", choices=("pack", "run"))
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--logs", type=Path, help="where logs go (default: logs/ in the pack)")
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES, help="default: all")
    parser.add_argument("--seconds", type=float, default=540, help="for each stage (default: 540)")
    parser.add_argument(
        "--rehearse", action="store_true", help="pack the simulated tests, and time on the CPU"
    )
    arguments = parser.parse_args()

    # A pack carries a copy of this script, so it also works away from the repository.
    inside_pack = (SCRIPT.parent / "pack.json").exists()
    pack = SCRIPT.parent if inside_pack else arguments.build.resolve() / "gpu-pack"
    try:
        if arguments.step != "run" and not inside_pack:
            make_pack(arguments.build, pack, arguments.rehearse)
        if arguments.step == "pack":
            return 0
        checks = Checks(pack, arguments.logs or pack / "logs")
        return 0 if run_checks(checks, arguments.stages, arguments.seconds) else 1
    except (CannotStart, OSError, subprocess.CalledProcessError) as error:
        note(str(error))
        return 2


if __name__ == "__main__":
    sys.exit(main())
