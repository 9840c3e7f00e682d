"""The stages of gpu-check that judge results: the tests, alone and under compute-sanitizer."""

import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from gpu_pack import CannotStart
from gpu_runner import Deadline, Outcome, Row, Runner

TEST_SHARDS = 4
SANITIZERS = ("memcheck", "racecheck", "initcheck", "synccheck")
SANITIZED_TESTS = (
    "*.MatchesTheReference:Backend.*:EdgeCase.*:Kernel.*:OwnProduct.*:Replayed.*:Training.*-Large*"
)
NO_GPU_STATUS = 77


def passed(outcome: Outcome) -> int:
    return outcome.count(r"^\[ +OK \]")


def planned(outcome: Outcome) -> int:
    return sum(map(int, re.findall(r"\] Running (\d+) tests? from", outcome.text)))


def has_failed(outcome: Outcome) -> bool:
    return outcome.status not in (0, None) or outcome.count(r"^\[ +FAILED +\]") > 0


def own_findings(text: str) -> list[str]:
    """Each names a place, indented. One in a kernel that cuBLAS launched is not reel's."""
    reports = re.split(r"^=+ *$", text, flags=re.MULTILINE)
    return [
        report
        for report in reports
        if re.search(r"^=+ {2,}\S", report, re.MULTILINE)
        and ("libcublas" not in report or "reel::" in report.split("host backtrace")[0])
    ]


class Tests:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.program = runner.folder / "bin/cuda_tests"

    def device(self) -> str:
        outcome = self.runner.run("device", [self.program, "--gtest_filter=-*"], Deadline.after(30))
        if outcome.status == NO_GPU_STATUS:
            raise CannotStart(f"no usable GPU on this machine ({outcome.text.strip()})")
        found = re.search(r"^device: (.*)", outcome.text, re.MULTILINE)
        if outcome.status != 0 or not found:
            raise CannotStart(f"the test program does not start: {outcome.text.strip()}")
        return found[1]

    def run(self, deadline: Deadline) -> Iterator[Row]:
        def run_shard(shard: int) -> Outcome:
            settings = {"GTEST_TOTAL_SHARDS": str(TEST_SHARDS), "GTEST_SHARD_INDEX": str(shard)}
            return self.runner.run(f"tests-{shard}", [self.program], deadline, **settings)

        with ThreadPoolExecutor(TEST_SHARDS) as pool:
            shards = list(pool.map(run_shard, range(TEST_SHARDS)))
        tally = f"{sum(map(passed, shards))} of {sum(map(planned, shards))} passed"
        if failed := [shard.log for shard in shards if has_failed(shard)]:
            yield Row("tests", "FAILED", f"{tally}; see {', '.join(failed)}")
        elif any(shard.status is None for shard in shards):
            yield Row("tests", "FAILED", f"{tally} when the time ran out")
        else:
            yield Row("tests", "ok", tally)

    def sanitize(self, deadline: Deadline) -> Iterator[Row]:
        if not shutil.which("compute-sanitizer"):
            result = "skipped" if self.runner.is_rehearsal else "FAILED"
            yield Row("sanitizers", result, "compute-sanitizer is not on the PATH")
            return
        with ThreadPoolExecutor(len(SANITIZERS)) as pool:
            yield from pool.map(lambda tool: self.sanitize_with(tool, deadline), SANITIZERS)

    def sanitize_with(self, tool: str, deadline: Deadline) -> Row:
        # One test makes cudaMalloc fail on purpose, and reel checks every call's status itself.
        launcher = f"compute-sanitizer --tool {tool} --report-api-errors no --print-limit 0"
        # Shuffled, so that a run that is cut short has still sampled all kinds of kernels.
        options = [f"--gtest_filter={SANITIZED_TESTS}", "--gtest_shuffle", "--gtest_random_seed=1"]
        settings = {"REEL_LAUNCHER": launcher, "REEL_TEST_EXACT_MEMORY": "1"}
        outcome = self.runner.run(tool, [self.program, *options], deadline, **settings)

        tally = f"{passed(outcome)} of {planned(outcome)} tests"
        if has_failed(outcome) or own_findings(outcome.text) or passed(outcome) == 0:
            return Row(tool, "FAILED", f"{tally} passed; see {outcome.log}")
        if outcome.status is None:
            return Row(tool, "partial", f"{tally} clean when the time ran out")
        return Row(tool, "ok", f"{tally} clean")
