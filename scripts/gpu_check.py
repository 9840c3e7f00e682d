#!/usr/bin/env python3
"""Check reel on a real GPU: the tests, compute-sanitizer, and timings beside PyTorch.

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
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

SCRIPT = Path(__file__).resolve()
ROOT = SCRIPT.parents[1]
FORMAT_VERSION = 1
MAX_PACK_BYTES = 64 << 20

# These belong to the machine that runs the pack: glibc's libraries and CUDA's.
MACHINE_LIBRARY = re.compile(
    r"(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|util|cuda|cudart|cublas|cublasLt))\.so"
)
# Only reel's programs may see the packed libraries: PyTorch needs its own libstdc++ and libgomp.
WRAPPER = """#!/bin/sh
pack=$(dirname "$0")/..
export LD_LIBRARY_PATH="$pack/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export REEL_TEST_FIXTURES="$pack/fixtures"
exec $REEL_LAUNCHER "$pack/libexec/$(basename "$0")" "$@"
"""

# Each stage's share of --seconds.
TEST_SHARE, SANITIZER_SHARE, TIMING_SHARE = 0.4, 0.3, 0.3
TEST_SHARDS = 4
SANITIZERS = ("memcheck", "racecheck", "initcheck", "synccheck")
SANITIZED_TESTS = "*.MatchesTheReference:Backend.*:EdgeCase.*:Kernel.*:Training.*-Large*"
MODELS = ("chess-mlp", "chess-conv")
NO_GPU_STATUS = 77


class CannotStart(Exception):
    pass


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def note(text: str) -> None:
    print(f"gpu-check: {text}", file=sys.stderr, flush=True)


def libraries_of(program: Path) -> dict[str, str]:
    """The shared libraries to take along: their paths, by name."""
    found = re.findall(r"(\S+) => (/.*) \(0x", output_of("ldd", program))
    return {name: path for name, path in found if not MACHINE_LIBRARY.match(name)}


def make_pack(build: Path, pack: Path, rehearsal: bool) -> None:
    if not (build / "CMakeCache.txt").exists():
        subprocess.run(["cmake", "-S", ROOT, "-B", build, "-G", "Ninja"], check=True)
    if not (build / "tests/cuda").is_dir():
        raise CannotStart(f"{build} was configured without the CUDA toolkit or without tests")
    tests = "cuda_plain_tests" if rehearsal else "cuda_tests"
    subprocess.run(["cmake", "--build", build, "--target", tests, "reel-chess"], check=True)

    shutil.rmtree(pack, ignore_errors=True)
    for folder in ("bin", "libexec", "lib", "bench", "fixtures"):
        (pack / folder).mkdir(parents=True)
    programs = {"cuda_tests": build / "tests/bin" / tests, "reel-chess": build / "bin/reel-chess"}
    for name, program in programs.items():
        # The simulator reads its own symbol table.
        strip = "--strip-debug" if rehearsal else "--strip-all"
        output_of("strip", strip, "-o", pack / "libexec" / name, program)
        (pack / "bin" / name).write_text(WRAPPER)
        (pack / "bin" / name).chmod(0o755)
        for library, path in libraries_of(program).items():
            shutil.copy(path, pack / "lib" / library)
    for fixture in (ROOT / "tests/pytorch").glob("*.safetensors"):
        shutil.copy(fixture, pack / "fixtures")
    for script in ("compare.py", "step_time.py"):
        shutil.copy(ROOT / "bench" / script, pack / "bench")
    for script in ("gpu-check", "gpu_check.py"):
        shutil.copy(ROOT / "scripts" / script, pack)

    size = sum(file.stat().st_size for file in pack.rglob("*") if file.is_file())
    if size > MAX_PACK_BYTES:
        raise CannotStart(f"{pack} takes {size >> 20} MiB; the limit is {MAX_PACK_BYTES >> 20}")
    manifest = {"version": FORMAT_VERSION, "rehearsal": rehearsal}
    (pack / "pack.json").write_text(json.dumps(manifest))  # last, so half a pack is no pack
    note(f"packed {size / 2**20:.1f} MiB in {pack}")


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None if the time ran out
    text: str
    log: Path

    def count(self, pattern: str) -> int:
        return len(re.findall(pattern, self.text, re.MULTILINE))

    @property
    def passed(self) -> int:
        return self.count(r"^\[ +OK \]")

    @property
    def planned(self) -> int:
        return sum(map(int, re.findall(r"\] Running (\d+) tests? from", self.text)))

    @property
    def failed(self) -> bool:
        return self.status not in (0, None) or self.count(r"^\[ +FAILED +\]") > 0


@dataclass(frozen=True)
class Row:
    check: str
    result: str
    detail: str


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
        self.rehearsal = bool(manifest["rehearsal"])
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

    def time(self, seconds: float) -> list[Row]:
        device = "cpu" if self.rehearsal else "cuda"
        options = ["--device", device, "--peers", "eager", "--rounds", "1", "--json", "--bin"]
        command: list[str | Path] = [sys.executable, self.pack / "bench/compare.py", *MODELS]
        outcome = self.run("timings", [*command, *options, self.pack / "bin"], seconds)

        rows = {model: Row(model, "FAILED", f"no timing; see {outcome.log}") for model in MODELS}
        for timing in map(json.loads, re.findall(r'^\{"model".*\}$', outcome.text, re.MULTILINE)):
            if "eager" not in timing["peer_ms"]:
                continue
            ours, theirs = timing["reel_ms"], timing["peer_ms"]["eager"]
            detail = f"{ours:.3f} ms a step on {device}; eager PyTorch {theirs:.3f} ms"
            rows[timing["model"]] = Row(timing["model"], f"{theirs / ours:.2f}x", detail)
        return list(rows.values())


def run_checks(checks: Checks, seconds: float) -> bool:
    device = checks.device()
    rows = [Row("device", "rehearsal" if checks.rehearsal else "ok", device)]
    for name, stage, share in (
        ("tests", checks.test, TEST_SHARE),
        ("compute-sanitizer", checks.sanitize, SANITIZER_SHARE),
        ("timings", checks.time, TIMING_SHARE),
    ):
        note(f"{name}, for at most {share * seconds:.0f} s")
        rows += stage(share * seconds)
    for row in [Row("check", "result", "detail"), *rows]:
        print(f"{row.check:<12}{row.result:<11}{row.detail}")
    return all(row.result != "FAILED" for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="gpu-check", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", nargs="?", choices=("pack", "run"))
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--logs", type=Path, help="where logs go (default: logs/ in the pack)")
    parser.add_argument("--seconds", type=float, default=540, help="for all checks (default: 540)")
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
        return 0 if run_checks(checks, arguments.seconds) else 1
    except (CannotStart, OSError, subprocess.CalledProcessError) as error:
        note(str(error))
        return 2


if __name__ == "__main__":
    sys.exit(main())
