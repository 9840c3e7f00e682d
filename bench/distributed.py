#!/usr/bin/env python3
"""Study data-parallel training of AlexNet and VGG-11 on fake data.

    distributed.py [alexnet vgg11] [--out runs/distributed] [--steps 4]

Times 1, 2 and 4 workers by each strategy, batch 128 against 256, and a checkpoint at every step,
and estimates from those where scaling ends on a network. Writes study.md with the tables, their
pictures, and a folder for each run with its picture of CPU use and memory. Run it on an idle
machine. Runs that --out has already are not repeated, so a study that was stopped goes on.
"""

import argparse
import json
import math
import shlex
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

ALLREDUCE, SERVER = STRATEGIES = ("allreduce", "parameter-server")
WORKERS = (1, 2, 4)
LARGE_BATCHES = (128, 256)
LINKS_GBIT = (10, 100)
ESTIMATED_RANKS = tuple(2**power for power in range(1, 9))
# Scaling has ended when twice the ranks are less than this much faster.
WORTHWHILE = 1.25
ROWS_A_RANK = 32

Summary = dict[str, float]


@dataclass(frozen=True)
class Point:
    model: str
    batch: int
    workers: int = 1
    strategy: str = ALLREDUCE
    checkpoints: bool = False

    @property
    def ranks(self) -> int:
        return self.workers + (self.strategy == SERVER)

    @property
    def name(self) -> str:
        ending = "-checkpoints" if self.checkpoints else ""
        return f"{self.model}-{self.batch}-{self.strategy}-{self.workers}{ending}"


# One worker at each model's usual batch, which is also the most rows that a rank takes at once.
BASELINES = {"alexnet": Point("alexnet", 128), "vgg11": Point("vgg11", 32)}


class Runner:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args

    def command(self, point: Point, folder: Path) -> list[str]:
        usual = BASELINES[point.model].batch
        # A step of many usual batches is long enough to be timed once.
        steps = 2 if point.batch >= 4 * usual else self.args.steps
        flags = {
            "model": point.model,
            "data": "fake",
            "batch-size": point.batch,
            "strategy": point.strategy,
            "steps": steps,
            "device": self.args.device,
            "threads": self.args.threads,
            "out": folder,
        }
        if point.batch > usual * point.workers:
            flags["micro-batch-size"] = usual
        return [
            *shlex.split(self.args.launcher.format(ranks=point.ranks)),
            str(self.args.bin / "reel-train"),
            *(f"--{name}={value}" for name, value in flags.items()),
            "--checkpoint-every=1" if point.checkpoints else "--no-checkpoint",
            *("--json", "--quiet", "--overwrite"),
        ]

    def __call__(self, point: Point) -> Summary:
        """Timings swing from minute to minute, so the two runs behind the speed-up of two workers
        take turns, and each is given its best."""
        base = BASELINES[point.model]
        rivals = [base, replace(base, workers=2)]
        if point not in rivals:
            return self.once(point, point.name)
        rounds = [
            {each: self.once(each, each.name + (f"-{turn}" if turn else "")) for each in rivals}
            for turn in range(self.args.rounds)
        ]
        return min((found[point] for found in rounds), key=lambda summary: summary["step_ms"])

    def once(self, point: Point, name: str) -> Summary:
        folder = self.args.out / name
        saved, command = folder / "summary.json", self.command(point, folder)
        if not saved.exists() or json.loads(saved.read_text())["command"] != command:
            print(name, file=sys.stderr)
            run = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
            )
            if run.returncode != 0:
                sys.exit(f"distributed.py: {shlex.join(command)} failed:\n{run.stderr.strip()}")
            for stem in ("model", "checkpoint"):  # gigabytes of noise
                (folder / f"{stem}.safetensors").unlink(missing_ok=True)
            draft = saved.with_suffix(".tmp")
            draft.write_text(json.dumps(json.loads(run.stdout) | {"command": command}))
            draft.replace(saved)
        summary: Summary = json.loads(saved.read_text())
        return summary


@dataclass(frozen=True)
class Estimate:
    """A step on machines that are like the measured worker, joined by full-duplex links."""

    first_row_ms: float
    next_row_ms: float
    gradient_bytes: float
    cpu_ms_a_byte: float

    @staticmethod
    def measure(run: Runner, base: Point) -> "Estimate":
        one_row = run(replace(base, batch=1))["step_ms"]
        pair = run(replace(base, workers=2))  # each of two ranks sends as much as one gradient
        return Estimate(
            first_row_ms=one_row,
            next_row_ms=(run(base)["step_ms"] - one_row) / (base.batch - 1),
            gradient_bytes=pair["bytes_sent"],
            cpu_ms_a_byte=pair["communication_ms"] / pair["bytes_sent"],
        )

    def compute_ms(self, rows: int) -> float:
        return self.first_row_ms + (rows - 1) * self.next_row_ms

    def speed_up(self, strategy: str, gbit: int, ranks: int, batch: int) -> float:
        wire_ms_a_byte = 8e-6 / gbit
        if strategy == ALLREDUCE:
            workers, copies = ranks, 2 * (ranks - 1) / ranks
        else:  # the server receives every gradient before it sends any weights
            workers = copies = ranks - 1
            wire_ms_a_byte *= 2
        transfer_ms = copies * self.gradient_bytes * max(wire_ms_a_byte, self.cpu_ms_a_byte)
        return self.compute_ms(batch) / (self.compute_ms(math.ceil(batch / workers)) + transfer_ms)

    def curve(self, strategy: str, gbit: int) -> dict[int, float]:
        batch = max(LARGE_BATCHES)
        return {ranks: self.speed_up(strategy, gbit, ranks, batch) for ranks in ESTIMATED_RANKS}


def end_of_scaling(curve: dict[int, float]) -> int:
    return next(n for n in curve if curve.get(2 * n, 0) < WORTHWHILE * curve[n])


def table(header: str, rows: Iterable[list[object]]) -> str:
    lines = [header, "|".join(["---"] * (header.count("|") + 1))]
    lines += [" | ".join(map(str, row)) for row in rows]
    return "".join(f"| {line} |\n" for line in lines)


def workers_table(run: Runner, bases: list[Point]) -> str:
    def row(point: Point, alone: Summary) -> list[object]:
        found = run(point)
        cells: list[object] = [point.model, point.strategy, point.workers]
        cells += [f"{found['step_ms']:.0f}", f"{alone['step_ms'] / found['step_ms']:.2f}"]
        cells += [f"{found['examples_per_second']:.1f}"]
        if point.ranks == 1:
            return cells + [""] * 4
        parts = [f"{found[f'{part}_ms']:.0f}" for part in ("compute", "communication", "waiting")]
        return [*cells, *parts, f"{found['overlap']:.0%}"]

    return table(
        "network | strategy | workers | step | speed-up | examples/s | compute | communication | "
        "waiting | overlap",
        (
            row(replace(base, strategy=strategy, workers=workers), run(base))
            for base in bases
            for strategy in STRATEGIES
            for workers in WORKERS
        ),
    )


def batch_table(run: Runner, bases: list[Point]) -> str:
    def row(point: Point) -> list[object]:
        found = run(point)
        return [
            point.model,
            point.batch,
            f"{found['step_ms']:.0f}",
            f"{found['examples_per_second']:.1f}",
            f"{found['communication_ms'] / found['step_ms']:.1%}",
            f"{found['peak_bytes'] / 2**30:.2f} GiB",
        ]

    return table(
        "network | batch | step | examples/s | communication | a rank's tensors",
        (row(replace(base, workers=2, batch=size)) for base in bases for size in LARGE_BATCHES),
    )


def checkpoint_table(run: Runner, bases: list[Point]) -> str:
    def row(point: Point) -> list[object]:
        without, found = run(point), run(replace(point, checkpoints=True))
        count, added = found["checkpoints"], found["step_ms"] - without["step_ms"]
        return [
            point.model,
            f"{found['checkpoint_bytes'] / count / 2**20:.0f} MiB",
            f"{1000 * found['checkpoint_write_seconds'] / count:.0f}",
            f"{without['step_ms']:.0f}",
            f"{found['step_ms']:.0f}",
            f"{added / without['step_ms']:+.0%}",
        ]

    return table(
        "network | a checkpoint | writing it | step without | step with | cost",
        (row(replace(base, workers=2)) for base in bases),
    )


def estimate_table(estimates: dict[str, Estimate]) -> str:
    shown, most = (4, 16, 64, 256), max(ESTIMATED_RANKS)

    def row(model: str, strategy: str, gbit: int) -> list[object]:
        curve = estimates[model].curve(strategy, gbit)
        grown = estimates[model].speed_up(strategy, gbit, most, ROWS_A_RANK * most)
        speed_ups = [f"{curve[ranks]:.1f}" for ranks in shown]
        return [model, strategy, gbit, *speed_ups, end_of_scaling(curve), f"{grown:.0f}"]

    return table(
        f"network | strategy | Gbit/s | {' | '.join(f'{n} ranks' for n in shown)} | ends at | "
        f"{most} ranks of {ROWS_A_RANK} rows",
        (
            row(m, strategy, gbit)
            for m in estimates
            for strategy in STRATEGIES
            for gbit in LINKS_GBIT
        ),
    )


def draw(png: Path, setup: str, panels: dict[str, dict[str, dict[int, float]]]) -> None:
    """Plots side by side, by title; each has curves, by name."""
    colours = ["#0072b2", "#d55e00", "#56b4e9", "#e69f00"]
    script = [
        f"set terminal pngcairo size {520 * len(panels)},440 font 'DejaVu Sans,10' noenhanced",
        f"set multiplot layout 1,{len(panels)}",
        "set border 3; set tics nomirror out; set grid lc '#e2e2e2' lt 1",
        f"set key top left Left reverse; set logscale x 2; {setup}",
    ]
    for title, curves in panels.items():
        looks = (
            f"'-' with linespoints lw 2 pt 7 lc '{colour}' title '{name}'"
            for name, colour in zip(curves, colours, strict=False)
        )
        script += [f"set title '{title}'", f"plot {', '.join(looks)}"]
        for curve in curves.values():
            script += [*(f"{x} {y}" for x, y in curve.items()), "e"]
    text = "\n".join([*script, "unset multiplot", ""]).encode()
    try:
        run = subprocess.run(["gnuplot"], input=text, stdout=subprocess.PIPE, check=True)
        png.write_bytes(run.stdout)
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"distributed.py: cannot draw {png}: {error}", file=sys.stderr)


def draw_pictures(run: Runner, bases: list[Point], estimates: dict[str, Estimate]) -> None:
    def seconds(point: Point) -> dict[int, float]:
        return {n: run(replace(point, workers=n))["step_ms"] / 1000 for n in WORKERS}

    draw(
        run.args.out / "workers.png",
        "set xlabel 'workers'; set ylabel 'seconds a step'; set yrange [0:]; set key bottom",
        {
            f"{base.model}, batch {base.batch}": {
                strategy: seconds(replace(base, strategy=strategy)) for strategy in STRATEGIES
            }
            for base in bases
        },
    )
    draw(
        run.args.out / "estimate.png",
        "set xlabel 'ranks'; set ylabel 'speed-up'; set logscale y 2; set yrange [:256]",
        {
            f"Estimate: {model}, batch {max(LARGE_BATCHES)}": {
                f"{strategy}, {gbit} Gbit/s": estimate.curve(strategy, gbit)
                for gbit in reversed(LINKS_GBIT)
                for strategy in STRATEGIES
            }
            for model, estimate in estimates.items()
        },
    )


def study(run: Runner, bases: list[Point]) -> str:
    estimates = {base.model: Estimate.measure(run, base) for base in bases}
    inputs = table(
        "network | a step of one row | each further row | gradient | processor time to exchange it",
        (
            [
                model,
                f"{each.first_row_ms:.0f}",
                f"{each.next_row_ms:.1f}",
                f"{each.gradient_bytes / 1e6:.0f} MB",
                f"{each.cpu_ms_a_byte * each.gradient_bytes:.0f}",
            ]
            for model, each in estimates.items()
        ),
    )
    pairs = [replace(base, workers=2, strategy=s).name for base in bases for s in STRATEGIES]
    sections = {
        "Workers": workers_table(run, bases) + "\n![](workers.png)\n",
        "Batch size, on two workers": batch_table(run, bases),
        "A checkpoint at every step, on two workers": checkpoint_table(run, bases),
        "CPU use and memory": "".join(f"{n}\n\n![]({n}/resources.png)\n\n" for n in pairs),
        f"Estimate, not measured: speed-up at batch {max(LARGE_BATCHES)}": (
            f"{inputs}\n{estimate_table(estimates)}\n![](estimate.png)\n"
        ),
    }
    draw_pictures(run, bases, estimates)
    body = "".join(f"\n## {title}\n\n{text}" for title, text in sections.items())
    return "# Data-parallel training\n\nTimes are in milliseconds.\n" + body


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="*", default=list(BASELINES), help="default: both")
    parser.add_argument("--out", type=Path, default=Path("runs/distributed"))
    parser.add_argument("--steps", type=int, default=4, help="of a run; the first is not timed")
    parser.add_argument("--rounds", type=int, default=3, help="of allreduce on 1 and 2 workers")
    parser.add_argument("--threads", type=int, default=1, help="of a rank; default: 1")
    parser.add_argument("--device", default="cpu")
    parser.add_argument(
        "--launcher",
        default="mpiexec -n {ranks} --oversubscribe --bind-to none",
        help="default: %(default)s",
    )
    parser.add_argument(
        "--bin", type=Path, default=Path(__file__).resolve().parents[1] / "build/bin"
    )
    args = parser.parse_args()
    if unknown := set(args.models) - set(BASELINES):
        parser.error(f"unknown model {min(unknown)}; choose from {', '.join(BASELINES)}")
    if args.steps < 2 or args.rounds < 1:
        parser.error("--steps must be at least 2, and --rounds at least 1")

    try:
        text = study(Runner(args), [BASELINES[model] for model in args.models])
        (args.out / "study.md").write_text(text)
    except OSError as error:
        sys.exit(f"distributed.py: {error}")
    print(text)


if __name__ == "__main__":
    main()
