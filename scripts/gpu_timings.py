"""The stages of gpu-check that measure speed. A ratio is the other side's time over reel's."""

import json
import os
import random
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gpu_runner import Deadline, Outcome, Row, Runner

MODELS = (
    "digits-mlp",
    "small-cnn",
    "chess-conv",
    "gpt-tiny",
    "chess-mlp",
    "deep-conv",
    "alexnet",
    "vgg11",
)
# Each moves one threshold of docs/internals/cuda.md, beside a model that it bears on.
TUNINGS = (
    "small_gemm_terms=1:digits-mlp",
    "narrow_tile_columns=32:small-cnn",
    "wide_tile_blocks=32:alexnet",
    "wide_tile_blocks=1000000:alexnet",
    "split_threads=32768:chess-conv",
    "split_threads=131072:chess-conv",
    "split_depth=64:small-cnn",
    "pointwise_blas_channels=1000000:chess-conv",
    "bf16_blas_side=64:chess-mlp",
    "bf16_blas_side=1000000:gpt-small",
)
CPU_MODELS = ("small-cnn", "chess-mlp", "gpt-tiny")
ENSEMBLE_MEMBERS = 64
QUIET = ["--json", "--quiet", "--no-plots", "--overwrite"]
# Keeps the loss finite, however many steps there are on the one batch.
FAKE_RUN = ["--data=fake", "--lr=0.0003", "--schedule=constant", "--warmup=0", "--no-checkpoint"]


@dataclass(frozen=True)
class Timings:
    runner: Runner
    models: list[str]
    tunings: list[str]

    @property
    def device(self) -> str:
        return "cpu" if self.runner.is_rehearsal else "cuda"

    @property
    def precisions(self) -> list[str]:
        return ["float32", "bf16"] if self.runner.is_rehearsal else ["float32", "tf32", "bf16"]

    def train(
        self, name: str, model: str, flags: list[str], deadline: Deadline, **settings: str
    ) -> Outcome:
        program = self.runner.folder / "bin/reel-train"
        command: list[str | Path] = [program, "--model", model, *QUIET, *FAKE_RUN]
        command += ["--out", self.runner.folder / "run", *flags]
        return self.runner.run(name, command, deadline, **settings)

    def time_reel(
        self, name: str, model: str, flags: list[str], deadline: Deadline, **settings: str
    ) -> Outcome:
        return self.train(
            name, model, [*flags, "--steps=1000000", "--time-limit=1s"], deadline, **settings
        )

    def time_peers(
        self, name: str, flags: list[str], deadline: Deadline, **settings: str
    ) -> list[dict[str, str]]:
        """As many timings as there is time for."""
        script = self.runner.folder / "bench/step_time.py"
        command: list[str | Path] = [sys.executable, script, *flags, "--seconds=0.3", "--batches=1"]
        return self.runner.run(name, command, deadline, **settings).objects()

    def steps(self, deadline: Deadline) -> Iterator[Row]:
        for done, model in enumerate(self.models):
            yield from self.steps_of(model, deadline.share(1 / (len(self.models) - done)))

    def steps_of(self, model: str, deadline: Deadline) -> Iterator[Row]:
        device = f"--device={self.device}"
        ours = {
            each: self.time_reel(
                f"{model}-{each}", model, [device, f"--precision={each}"], deadline
            )
            for each in self.precisions
        }
        flags = [device, "--precision", *self.precisions, "default"]
        torch = ["eager"] if self.runner.is_rehearsal else ["graph", "eager"]
        theirs = self.time_peers(f"{model}-torch", [model, *torch, *flags], deadline.share(0.8))
        theirs += self.time_peers(f"{model}-jax", [model, "jax", *flags], deadline)
        for precision, outcome in (ours | {"default": ours["float32"]}).items():
            yield beside(
                f"{model} {precision}", outcome, [t for t in theirs if t["precision"] == precision]
            )

    def kernels(self, deadline: Deadline) -> Iterator[Row]:
        """Of plain steps at the last precision. The log has every launch of a step, in order."""
        steps = 5
        flags = [
            f"--device={self.device}",
            f"--precision={self.precisions[-1]}",
            f"--steps={steps}",
        ]
        for model in self.models:
            outcome = self.train(f"{model}-profile", model, [*flags, "--profile"], deadline)
            if not outcome.summary():
                yield outcome.as_missing(f"{model} kernels")
                continue
            trace = (self.runner.folder / "run/trace.json").read_text()
            (self.runner.logs / f"{model}-trace.json").write_text(trace)
            times = kernel_times(trace, steps)
            detail = ", ".join(f"{name} {time:.0f}" for name, time in times.items())
            yield Row(f"{model} kernels", f"{sum(times.values()):.0f} us", detail)

    def tuning(self, deadline: Deadline) -> Iterator[Row]:
        flags = [f"--device={self.device}", "--precision=bf16"]
        usual: dict[str, Outcome] = {}
        for number, trial in enumerate(self.tunings):
            setting, _, model = trial.partition(":")
            if model not in usual:
                usual[model] = self.time_reel(f"tuning-{model}", model, flags, deadline)
            tuned = self.time_reel(
                f"tuning-{number}", model, flags, deadline, REEL_CUDA_TUNING=setting
            )
            before = usual[model].summary()
            yield beside(
                f"{model} tuned",
                tuned,
                [before | {"peer": f"without {setting}:"}] if before else [],
            )

    def scaling(self, deadline: Deadline) -> Iterator[Row]:
        yield self.elementwise(deadline.share(0.3))
        yield from self.ensembles(deadline)

    def elementwise(self, deadline: Deadline) -> Row:
        options = [f"--device={self.device}", "--benchmark_format=json"]
        options.append("--benchmark_filter=forward/(copy|relu|sigmoid)/images:2048")
        options.append(f"--out={self.runner.folder / 'bench-run'}")
        outcome = self.runner.run(
            "elementwise", [self.runner.folder / "bin/reel-bench", *options], deadline
        )
        if not (report := outcome.summary()):
            return outcome.as_missing("elementwise")
        runs = [
            run for run in report["benchmarks"] if run.get("aggregate_name", "median") == "median"
        ]
        rates = {run["name"].split("/")[1]: run["bytes"] for run in runs}
        detail = ", ".join(f"{name} {rate / 1e9:.0f} GB/s" for name, rate in rates.items())
        return Row("elementwise", f"{min(rates.values()) / rates['copy']:.0%}", detail)

    def ensembles(self, deadline: Deadline) -> Iterator[Row]:
        table = self.runner.folder / "random-digits.csv"
        draw = random.Random(0).randrange
        rows = [[*(str(draw(256)) for _ in range(144)), f"c{draw(10)}"] for _ in range(5000)]
        header = [f"x{column}" for column in range(145)]
        table.write_text("".join(",".join(row) + "\n" for row in [header, *rows]))

        def bag(members: int, at_once: int) -> Outcome:
            flags = f"--model digits-mlp --device {self.device} --lr 0.01 --at-once {at_once}"
            flags += f" --epochs {1 if self.runner.is_rehearsal else 100} --network-count={members}"
            command: list[str | Path] = [
                self.runner.folder / "bin/reel-bag",
                *QUIET,
                "--data",
                table,
            ]
            command += ["--out", self.runner.folder / "ensemble", *flags.split()]
            return self.runner.run(f"ensemble-{members}-{at_once}", command, deadline)

        if not (one := (alone := bag(1, 0)).summary()):
            yield alone.as_missing("ensemble")
            return
        for at_once in (0, 16, 8):
            if not (many := (outcome := bag(ENSEMBLE_MEMBERS, at_once)).summary()):
                yield outcome.as_missing("ensemble")
                continue
            detail = f"{ENSEMBLE_MEMBERS} digits-mlp members, --at-once {at_once}, take"
            detail += f" {many['seconds']:.3g} s; one {one['seconds']:.3g} s"
            yield Row("ensemble", f"{many['seconds'] / one['seconds']:.1f}x", detail)

    def cpu(self, deadline: Deadline) -> Iterator[Row]:
        cores = len(os.sched_getaffinity(0))
        for threads in sorted({1, min(4, cores), cores}, reverse=True):
            for model in CPU_MODELS:
                name = f"cpu-{model}-{threads}"
                ours = self.time_reel(
                    name, model, ["--device=cpu", f"--threads={threads}"], deadline
                )
                theirs = self.time_peers(
                    f"{name}-torch", [model, "eager"], deadline, OMP_NUM_THREADS=str(threads)
                )
                yield beside(f"{model} cpu {threads}", ours, theirs)


def beside(check: str, ours: Outcome, theirs: list[dict[str, str]]) -> Row:
    if not (summary := ours.summary()):
        return ours.as_missing(check)
    ms = summary["step_ms"]
    peers = {timing["peer"]: float(timing["step_ms"]) for timing in theirs}
    others = [f"{peer} {time:.3f} ({time / ms:.2f}x)" for peer, time in peers.items()]
    result = f"{min(peers.values()) / ms:.2f}x" if peers else "alone"
    return Row(check, result, "; ".join([f"{ms:.3f} ms a step", *others]))


def kernel_times(trace: str, steps: int) -> dict[str, float]:
    """Microseconds in a step, the longest first. Each launch gets its median over the steps."""
    launches = defaultdict(list)
    for event in json.loads(trace)["traceEvents"]:
        if event.get("cat") == "kernel":
            launches[event["name"]].append(event["dur"])
    times = {}
    for name, all_times in launches.items():
        if each := len(all_times) // steps:  # the first step has more
            last = all_times[-each * steps :]
            times[name] = sum(statistics.median(last[n::each]) for n in range(each))
    return dict(sorted(times.items(), key=lambda item: -item[1]))
