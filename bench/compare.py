#!/usr/bin/env python3
"""Time a training step of reel beside PyTorch and JAX, and draw the chart.

    compare.py [MODEL...] [--precisions float32 bf16] [--avx2] [--memory] [--chart FILE]

Run it with a Python that has the peers, on an idle machine. All sides get the same kind of inputs
and targets, the same rates, and eight batches in turn. Timings swing from minute to minute, so the
sides take turns, each in a fresh process, and each is given its best median. A ratio is the fastest
peer's time over reel's. With --memory, the figures are the processes' peaks instead.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from plain_networks import MODELS, PLAIN_MODELS, Layer
from sequence_networks import GPTS
from step_time import JOBS, PEERS, RATES

HERE = Path(__file__).resolve().parent
NAMED_MODELS = [*MODELS, *GPTS, "lstm", "resnet18", "unet"]
LABELS = {
    "eager": "PyTorch",
    "nchw": "PyTorch, NCHW",
    "compile": "torch.compile",
    "graph": "CUDA graph",
    "jax": "JAX",
}
AVX2_ONLY = {
    "REEL_SIMD": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}
# A peer this much slower than the fastest is out of reach of the noise, and is not timed again.
HOPELESS = 1.3
LEAST_STEPS = 6  # as many as a peer takes, its warm-up included
Side = tuple[str, str]  # reel or a peer, and a precision


@dataclass(frozen=True)
class Result:
    model: str
    times: dict[Side, float]

    def fastest_peer(self, *precisions: str) -> Side:
        peers = [side for side in self.times if side[0] != "reel" and side[1] in precisions]
        return min(peers, key=self.times.__getitem__)

    def ratio(self, *precisions: str) -> float:
        """With each side at the best of these precisions."""
        ours = min(self.times["reel", precision] for precision in precisions)
        return self.times[self.fastest_peer(*precisions)] / ours


def word_for(layer: Layer) -> str:
    kind, *args = layer
    forms = {
        "conv": "conv({}, kernel={}, stride={}, padding={})",
        "depthwise": "conv({0}, padding=1, groups={0})",
        "pool": "maxpool({}, stride={})",
    }
    return forms.get(kind, kind + "({})" * len(args)).format(*args)


def reel_flags(name: str) -> dict[str, object]:
    job = JOBS[name]
    flags: dict[str, object] = {
        "model": name,
        "data": "fake",
        "lr": RATES[job.optimizer],
        "schedule": "constant",
        "warmup": 0,
    }
    if name in NAMED_MODELS:
        return flags
    flags["model"] = " ".join(map(word_for, PLAIN_MODELS[name].layers))
    flags |= {"input-shape": ",".join(map(str, job.input)), "batch-size": job.batch_size}
    return flags | (
        {"optimizer": "sgd", "momentum": 0.9}
        if job.optimizer == "momentum"
        else {"optimizer": job.optimizer}
    )


def run(command: list[str], flags: dict[str, object], args: argparse.Namespace) -> dict[str, float]:
    """The program's summary, with the peak of its process."""
    flags = (
        flags
        | {"device": args.device}
        | ({"batch-size": args.batch_size} if args.batch_size else {})
    )
    command = command + [f"--{flag}={value}" for flag, value in flags.items()]
    environment = os.environ | (AVX2_ONLY if args.avx2 else {})
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        with subprocess.Popen(command, stdout=output, stderr=errors, env=environment) as process:
            _, process.returncode, usage = os.wait4(process.pid, 0)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            sys.exit(f"compare.py: {' '.join(command)} failed:\n{errors.read().strip()}")
        return {**json.load(output), "peak_mib": usage.ru_maxrss / 1024}


def measure(model: str, side: Side, args: argparse.Namespace) -> dict[str, float]:
    who, precision = side
    batches = 1 if args.device == "cuda" else 8  # a CUDA graph keeps to one
    if who != "reel":
        command = [sys.executable, str(HERE / "step_time.py"), model, who]
        flags = {
            "precision": precision,
            "batches": batches,
            "seconds": 0 if args.memory else args.seconds,
        }
        return run(command + ["--for-memory"] * args.memory, flags, args)
    command = [
        str(args.bin / "reel-train"),
        "--json",
        "--quiet",
        "--no-plots",
        "--no-checkpoint",
        "--overwrite",
    ]
    with TemporaryDirectory() as out:
        flags = reel_flags(model) | {"precision": precision, "fake-batches": batches, "out": out}
        if not args.memory:
            summary = run(
                command, flags | {"steps": 10**6, "time-limit": f"{args.seconds + 1}s"}, args
            )
            if summary["steps"] >= LEAST_STEPS:
                return summary
        return run(command, flags | {"steps": LEAST_STEPS}, args)


def suits(peer: str, model: str, args: argparse.Namespace) -> bool:
    """JAX is far behind in convolutions on a CPU."""
    job = JOBS[model]
    if peer == "jax":
        return job.jax_network is not None and (args.device == "cuda" or not job.convolves)
    return peer != "nchw" or job.convolves


def compare(model: str, args: argparse.Namespace) -> Result:
    names = ["reel", *(peer for peer in args.peers if suits(peer, model, args))]
    result = Result(model, {(who, each): float("inf") for each in args.precisions for who in names})
    sides = list(result.times)
    for number in range(1, args.rounds + 1):
        for side in sides:
            figure = measure(model, side, args)["step_ms"]
            result.times[side] = min(result.times[side], figure)
            print(f"{model}, round {number}: {' '.join(side)} {figure:.4g}", file=sys.stderr)
        limits = {
            each: HOPELESS * result.times[result.fastest_peer(each, args.precisions[0])]
            for each in args.precisions
        }
        sides = [
            side for side in sides if side[0] == "reel" or result.times[side] < limits[side[1]]
        ]
    return result


def print_rows(rows: list[list[str]]) -> None:
    for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]:
        print("|", " | ".join(row), "|")


def print_times(results: list[Result], precisions: list[str]) -> None:
    """Each further precision joins those before it in the ratio."""
    rows = [["ms a step"], *([f"`{result.model}`"] for result in results), ["geometric mean"]]
    for count, precision in enumerate(precisions, 1):
        rows[0] += [
            f"reel, {precision}",
            f"fastest peer, {precision}",
            "ratio" if count == 1 else "ratio of the best",
        ]
        ratios = [result.ratio(*precisions[:count]) for result in results]
        for row, result, ratio in zip(rows[1:], results, ratios, strict=False):
            peer = result.fastest_peer(precision)
            row += [
                f"{result.times['reel', precision]:.4g}",
                f"{result.times[peer]:.4g} {LABELS[peer[0]]}",
                f"{ratio:.2f}",
            ]
        rows[-1] += ["", "", f"{statistics.geometric_mean(ratios):.2f}"]
    print_rows(rows)


def print_memory(args: argparse.Namespace) -> None:
    """Net is beyond the peak of the same side with the least of models."""
    sides = [(who, args.precisions[0]) for who in ("reel", "eager")]
    floors = [measure("least", side, args)["peak_mib"] for side in sides]
    rows = [["peak MiB", "reel", "PyTorch", "reel, net", "PyTorch, net"]]
    for model in args.models:
        peaks = [measure(model, side, args)["peak_mib"] for side in sides]
        nets = [peak - floor for peak, floor in zip(peaks, floors, strict=True)]
        rows.append([f"`{model}`", *(f"{each:.0f}" for each in [*peaks, *nets])])
    print_rows(rows)


def draw(png: Path, results: list[Result], precisions: list[str]) -> None:
    """reel's speed, with that of the fastest peer as 1."""
    titles = [f"all in {precisions[0]}", f"each in the better of {' and '.join(precisions)}"]
    plots = []
    for i, colour in enumerate(["#0072b2", "#d55e00"][: len(precisions)]):
        shift = (i - (len(precisions) - 1) / 2) / (len(precisions) + 1)
        plots.append(f"$speeds using {i + 2}:xtic(1) lc '{colour}' title '{titles[i]}'")
        label = f"(sprintf('%.1f',${i + 2})) with labels offset 0,0.6 font ',9' t ''"
        plots.append(f"$speeds using ($0+{shift}):{i + 2}:{label}")
    rows = [
        [result.ratio(*precisions[: i + 1]) for i in range(len(precisions))] for result in results
    ]
    script = [
        "set terminal pngcairo size 1000,400 font 'DejaVu Sans,10' noenhanced",
        'set title "reel\'s training step beside the fastest of PyTorch, torch.compile and JAX"',
        "set ylabel 'times as fast'; set xtics rotate by 30 right",
        "set style data histograms; set style histogram gap 1; set style fill solid noborder",
        "set border 3; set tics nomirror out; set grid ytics lc '#e2e2e2' lt 1",
        f"set key top center horizontal; set xrange [-0.6:{len(results) - 0.4}]",
        f"set yrange [0:{1.25 * max(1, *map(max, rows))}]",
        "$speeds << END",
        *(
            " ".join([result.model, *map(str, row)])
            for result, row in zip(results, rows, strict=True)
        ),
        "END",
        f"plot {', '.join(plots)}, 1 with lines lc 'black' dt 2 title 'fastest peer'\n",
    ]
    run = subprocess.run(
        ["gnuplot"], input="\n".join(script).encode(), stdout=subprocess.PIPE, check=True
    )
    png.write_bytes(run.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "models", nargs="*", default=NAMED_MODELS, help=f"{', '.join(JOBS)}; default: reel's 14"
    )
    parser.add_argument(
        "--peers", nargs="+", choices=PEERS, default=["eager", "nchw", "compile", "jax"]
    )
    parser.add_argument("--precisions", nargs="+", choices=["float32", "bf16"], default=["float32"])
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--batch-size", type=int, default=0, help="default: the model's own")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2.0, help="for each timing")
    parser.add_argument("--avx2", action="store_true", help="hold every side to AVX2")
    parser.add_argument("--memory", action="store_true", help="compare peak memory, not time")
    parser.add_argument("--chart", type=Path, help="a PNG file to draw the speeds in")
    parser.add_argument("--bin", type=Path, default=HERE.parent / "build" / "bin")
    parser.add_argument(
        "--json", action="store_true", help="one JSON line for each model and precision"
    )
    args = parser.parse_args()
    args.precisions = sorted(set(args.precisions), reverse=True)
    if unknown := set(args.models) - set(JOBS):
        parser.error(f"unknown model {min(unknown)}; choose from {', '.join(JOBS)}")
    for model in args.models:
        if not any(suits(peer, model, args) for peer in args.peers):
            parser.error(f"none of these peers runs {model}")
    if args.rounds < 1:
        parser.error(f"--rounds must be at least 1, got {args.rounds}")
    if args.memory and (args.chart or args.json):
        parser.error("--memory only prints a table")
    if not (args.bin / "reel-train").exists():
        parser.error(f"there is no reel-train in {args.bin}; run scripts/build")
    if args.memory:
        print_memory(args)
        return

    results = []
    for model in args.models:
        results.append(result := compare(model, args))
        for precision in args.precisions if args.json else []:
            times = {who: ms for (who, each), ms in result.times.items() if each == precision}
            line = {"model": model, "precision": precision, "reel_ms": times.pop("reel")}
            print(
                json.dumps(line | {"peer_ms": times, "ratio": result.ratio(precision)}), flush=True
            )
    if not args.json:
        print_times(results, args.precisions)
    if args.chart:
        draw(args.chart, results, args.precisions)


if __name__ == "__main__":
    main()
