#!/usr/bin/env python3
"""Time reel-train where it does not have the cores to itself, and beside another build.

    shared_cores.py [MODEL...] [--tests busy pair quiet] [--baseline BIN] [--data PATH]

busy:  a default run over one with --threads 1, both beside a busy process in another session
pair:  two default runs at once, in two sessions, over one alone
quiet: a default run over one of the --baseline build, with nothing beside them

Run it on an idle machine. A time is that of the whole command, stalls included. The two sides of
a ratio take turns, and the table has the median of the rounds' ratios, with the least and the most.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent
MODELS = ["mlp", "digits-mlp", "cnn", "small-cnn"]
TITLES = {
    "busy": "beside a busy process, default / 1 thread",
    "pair": "two at once / one alone",
    "quiet": "this build / baseline",
}
LEAST_STEPS = 3


@dataclass(frozen=True)
class Run:
    programs: Path
    flags: tuple[str, ...]

    def using(self, *flags: str) -> "Run":
        return replace(self, flags=self.flags + flags)

    def summaries(self, copies: int = 1) -> list[dict[str, float]]:
        """Runs so many copies at once."""
        command = [str(self.programs / "reel-train"), *self.flags, "--device=cpu", "--json"]
        command += ["--quiet", "--no-plots", "--no-checkpoint"]
        with ExitStack() as stack:
            processes = [
                subprocess.Popen(
                    [*command, "--out", stack.enter_context(TemporaryDirectory())],
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    start_new_session=True,
                )
                for _ in range(copies)
            ]
            outputs = [process.communicate() for process in processes]
        for process, (_, errors) in zip(processes, outputs, strict=True):
            if process.returncode != 0:
                sys.exit(f"shared_cores.py: {' '.join(command)} failed:\n{errors.decode().strip()}")
        return [json.loads(output) for output, _ in outputs]

    def seconds(self, copies: int = 1) -> float:
        start = time.perf_counter()
        self.summaries(copies)
        return time.perf_counter() - start


@contextmanager
def busy_process() -> Iterator[None]:
    """The scheduler shares time between sessions first. The loop ends when this script does."""
    loop = "while kill -0 $PPID; do :; done"
    with subprocess.Popen(["sh", "-c", loop], start_new_session=True) as process:
        try:
            yield
        finally:
            process.kill()


def ratios(top: Callable[[], float], bottom: Callable[[], float], rounds: int) -> list[float]:
    results = []
    for number in range(rounds):
        order = [top, bottom] if number % 2 == 0 else [bottom, top]
        times = {side: side() for side in order}
        results.append(times[top] / times[bottom])
    return results


def measure(test: str, run: Run, args: argparse.Namespace) -> list[float]:
    if test == "pair":
        return ratios(lambda: run.seconds(copies=2), run.seconds, args.rounds)
    if test == "quiet":
        return ratios(run.seconds, replace(run, programs=args.baseline).seconds, args.rounds)
    with busy_process():
        return ratios(run.seconds, run.using("--threads=1").seconds, args.rounds)


def run_for(model: str, args: argparse.Namespace) -> Run:
    """With as many steps as take about --seconds."""
    run = Run(args.bin, (f"--model={model}", f"--data={args.data}", *args.flags.split()))
    step_ms = run.using("--steps=1000000", "--time-limit=0.3s").summaries()[0]["step_ms"]
    return run.using(f"--steps={max(LEAST_STEPS, round(1000 * args.seconds / step_ms))}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="*", default=MODELS, help=f"default: {' '.join(MODELS)}")
    parser.add_argument("--tests", nargs="+", choices=TITLES, help="default: all that can run")
    parser.add_argument("--bin", type=Path, default=HERE.parent / "build" / "bin")
    parser.add_argument("--baseline", type=Path, help="the programs of another build")
    parser.add_argument("--data", default="fake")
    parser.add_argument("--flags", default="", help="more for reel-train: --flags='--target y'")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=2.0, help="of a run's steps, alone")
    args = parser.parse_args()
    tests = args.tests or [test for test in TITLES if test != "quiet" or args.baseline]
    if "quiet" in tests and not args.baseline:
        parser.error("the test 'quiet' needs --baseline")

    print("| model |", " | ".join(TITLES[test] for test in tests), "|")
    print("|---" * (len(tests) + 1) + "|")
    for model in args.models:
        run = run_for(model, args)
        cells = [
            f"{statistics.median(found):.2f} ({min(found):.2f} to {max(found):.2f})"
            for found in (measure(test, run, args) for test in tests)
        ]
        print(f"| `{model}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
