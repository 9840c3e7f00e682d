#!/usr/bin/env python3
"""Time a training step of reel beside PyTorch and JAX, and draw the chart.

    compare.py [MODEL...] [--peers eager compile jax] [--avx2] [--memory] [--chart FILE]

Run it with a Python that has the peers, on an idle machine. Timings swing from minute to minute,
so the sides take turns, each in a fresh process, and each is given its best median. The ratio is
the fastest peer's time over reel's. With --memory, the figures are the processes' peaks instead.
"""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from sequence_step_time import SEQUENCE_MODELS
from step_time import MODELS, OTHER_MODELS, Layer
from vision_step_time import VISION_MODELS

HERE = Path(__file__).resolve().parent
PEERS = {"eager": "PyTorch", "compile": "torch.compile", "graph": "CUDA graph", "jax": "JAX"}
AVX2_ONLY = {
    "REEL_SIMD": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}
# A peer this much slower than the fastest is out of reach of the noise, and is not timed again.
HOPELESS = 1.5
LEAST_STEPS = 6  # as many as a peer takes, its warm-up included


@dataclass(frozen=True)
class Result:
    model: str
    reel: float
    peers: dict[str, float]

    @property
    def ratio(self) -> float:
        return min(self.peers.values()) / self.reel


def word_for(layer: Layer) -> str:
    kind, *args = layer
    forms = {
        "conv": "conv({}, kernel={}, stride={}, padding={})",
        "depthwise": "conv({0}, padding=1, groups={0})",
        "pool": "maxpool({}, stride={})",
    }
    return forms.get(kind, kind + "({})" * len(args)).format(*args)


def reel_command(name: str, out: str, steps: int | None, args: argparse.Namespace) -> list[str]:
    flags: dict[str, object] = {"model": name, "data": "fake", "device": args.device, "out": out}
    flags |= {"steps": steps} if steps else {"steps": 10**6, "time-limit": f"{args.seconds + 1}s"}
    if model := OTHER_MODELS.get(name):
        flags["model"] = " ".join(map(word_for, model.layers))
        flags["input-shape"] = ",".join(map(str, model.shape))
        flags |= {"batch-size": model.batch_size, "optimizer": model.optimizer, "lr": 3e-4}
    if args.batch_size:
        flags["batch-size"] = args.batch_size
    program = [str(args.bin / "reel-train"), "--json", "--quiet", "--no-plots", "--no-checkpoint"]
    return program + [f"--{flag}={value}" for flag, value in flags.items()]


def peer_command(name: str, peer: str, args: argparse.Namespace) -> list[str]:
    if name in SEQUENCE_MODELS or name in VISION_MODELS:
        script = str(HERE / f"{'vision' if name in VISION_MODELS else 'sequence'}_step_time.py")
        return [sys.executable, script, name, peer, f"--seconds={args.seconds}"]
    flags = {"device": args.device, "seconds": args.seconds, "batch-size": args.batch_size}
    command = [sys.executable, str(HERE / "step_time.py"), name, "--peers", peer]
    command += ["--for-memory"] if args.memory else []
    return command + [f"--{flag}={value}" for flag, value in flags.items()]


def run(command: list[str], args: argparse.Namespace) -> dict[str, float]:
    """The program's summary, with the peak of its process."""
    environment = os.environ | (AVX2_ONLY if args.avx2 else {})
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        with subprocess.Popen(command, stdout=output, stderr=errors, env=environment) as process:
            _, process.returncode, usage = os.wait4(process.pid, 0)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            sys.exit(f"compare.py: {' '.join(command)} failed:\n{errors.read().strip()}")
        return {**json.load(output), "peak_mib": usage.ru_maxrss / 1024}


def measure(model: str, side: str, args: argparse.Namespace) -> float:
    key = "peak_mib" if args.memory else "step_ms"
    if side != "reel":
        return run(peer_command(model, side, args), args)[key]
    with TemporaryDirectory() as out:
        summary = run(reel_command(model, out, LEAST_STEPS if args.memory else None, args), args)
        if summary["steps"] < LEAST_STEPS:
            summary = run([*reel_command(model, out, LEAST_STEPS, args), "--overwrite"], args)
        return summary[key]


def compare(model: str, args: argparse.Namespace) -> Result:
    best = dict.fromkeys(["reel", *args.peers], float("inf"))
    sides = [side for side in best if side != "jax" or model not in ("lstm", *VISION_MODELS)]
    for number in range(1, args.rounds + 1):
        for side in sides:
            figure = measure(model, side, args)
            best[side] = min(best[side], figure)
            print(f"{model}, round {number}: {side} {figure:.4g}", file=sys.stderr)
        fastest = min(best[peer] for peer in args.peers)
        sides = ["reel", *(peer for peer in args.peers if best[peer] < HOPELESS * fastest)]
    return Result(model, best.pop("reel"), best)


def print_table(results: list[Result], unit: str) -> None:
    peers = [PEERS[peer] for peer in results[0].peers]
    rows = [[unit, "reel", *peers, "ratio"], ["---"] * (len(peers) + 3)]
    for result in results:
        figures = [result.reel, *result.peers.values()]
        rows.append([result.model, *(f"{each:.4g}" for each in figures), f"{result.ratio:.2f}"])
    for row in rows:
        print("|", " | ".join(f"{cell:>10}" for cell in row), "|")


def draw(png: Path, results: list[Result]) -> None:
    """Each side's speed, with that of the fastest peer as 1."""
    names = ["reel", *(PEERS[peer] for peer in results[0].peers)]
    colours = ["#d55e00", "#0072b2", "#56b4e9", "#999999", "#009e73"]
    bars = [
        f"$speeds using {i + 2}:xtic(1) lc '{colours[i]}' title '{name}'"
        for i, name in enumerate(names)
    ]
    left = (len(names) - 1) / 2 / (len(names) + 1)
    bars.append(f"$speeds using ($0-{left}):2:(sprintf('%.1fx',$2)) with labels offset 0,0.7 t ''")
    rows = [
        [each.model, *(min(each.peers.values()) / ms for ms in [each.reel, *each.peers.values()])]
        for each in results
    ]
    script = [
        "set terminal pngcairo size 900,380 font 'DejaVu Sans,10' noenhanced",
        "set title 'Speed of a float32 training step'; set ylabel 'fastest peer = 1'",
        "set style data histograms; set style histogram gap 1; set style fill solid noborder",
        "set border 3; set tics nomirror out; set grid ytics lc '#e2e2e2' lt 1",
        f"set key top center horizontal; set xrange [-0.6:{len(results) - 0.4}]",
        f"set yrange [0:{1.25 * max(1, *(each.ratio for each in results))}]",
        "$speeds << END",
        *(" ".join(map(str, row)) for row in rows),
        "END",
        f"plot {', '.join(bars)}\n",
    ]
    run = subprocess.run(
        ["gnuplot"], input="\n".join(script).encode(), stdout=subprocess.PIPE, check=True
    )
    png.write_bytes(run.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    known = [*MODELS, *OTHER_MODELS, *SEQUENCE_MODELS, *VISION_MODELS]
    parser.add_argument(
        "models", nargs="*", default=list(MODELS), help=f"{', '.join(known)}; default: the first 7"
    )
    parser.add_argument("--peers", nargs="+", choices=PEERS)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--batch-size", type=int, default=0, help="default: the model's own")
    parser.add_argument("--rounds", type=int, help="default: 3, or 1 for memory")
    parser.add_argument("--seconds", type=float, default=2.0, help="for each timing")
    parser.add_argument("--avx2", action="store_true", help="hold every side to AVX2")
    parser.add_argument("--memory", action="store_true", help="compare peak memory, not time")
    parser.add_argument("--chart", type=Path, help="a PNG file to draw the speeds in")
    parser.add_argument("--bin", type=Path, default=HERE.parent / "build" / "bin")
    parser.add_argument("--json", action="store_true", help="one JSON line for each model")
    args = parser.parse_args()
    args.peers = args.peers or (["eager"] if args.memory else ["eager", "compile", "jax"])
    if args.rounds is None:
        args.rounds = 1 if args.memory else 3
    if unknown := set(args.models) - set(known):
        parser.error(f"unknown model {min(unknown)}; choose from {', '.join(known)}")
    if set(args.models) & {*SEQUENCE_MODELS, *VISION_MODELS} and (
        args.device != "cpu" or args.batch_size
    ):
        parser.error("these models are timed on the CPU, at their own batch size")
    if args.rounds < 1:
        parser.error(f"--rounds must be at least 1, got {args.rounds}")
    if args.memory and args.chart:
        parser.error("the chart is of speeds, not of memory")
    if not (args.bin / "reel-train").exists():
        parser.error(f"there is no reel-train in {args.bin}; run scripts/build")

    results = []
    unit = "mib" if args.memory else "ms"
    for model in args.models:
        results.append(result := compare(model, args))
        line = {"model": model, f"reel_{unit}": result.reel, f"peer_{unit}": result.peers}
        if args.json:
            print(json.dumps(line | {"ratio": result.ratio}), flush=True)
    if not args.json:
        print_table(results, "peak MiB" if args.memory else "ms a step")
    if args.chart:
        draw(args.chart, results)


if __name__ == "__main__":
    main()
