#!/usr/bin/env python3
"""Time a training step of reel beside PyTorch and JAX.

    compare.py chess-mlp chess-conv [--peers eager compile jax] [--device cuda]

Run it with a Python that has the peers, on an idle machine. Timings swing from minute to minute,
so the sides take turns, each in a fresh process, and each is given its best median. The ratio is
the fastest peer's time over reel's.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent
MODELS = ["chess-mlp", "chess-conv"]
PEERS = ["eager", "compile", "jax"]


@dataclass(frozen=True)
class Result:
    model: str
    reel_ms: float
    peer_ms: dict[str, float]

    @property
    def ratio(self) -> float:
        return min(self.peer_ms.values()) / self.reel_ms


def step_ms(command: list[str]) -> float:
    """Runs a program whose standard output is a JSON object with `step_ms`."""
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        sys.exit(f"compare.py: {' '.join(command)} failed:\n{run.stderr.strip()}")
    return float(json.loads(run.stdout)["step_ms"])


def time_reel(model: str, args: argparse.Namespace) -> float:
    with TemporaryDirectory() as out:
        flags = {"model": model, "data": "fake", "device": args.device, "out": out}
        flags |= {"steps": "1000000", "time-limit": f"{args.seconds + 1}s"}
        if args.batch_size:
            flags["batch-size"] = str(args.batch_size)
        command = [str(args.bin / "reel-chess"), "train", "--json", "--quiet", "--no-plots"]
        return step_ms(command + [f"--{name}={value}" for name, value in flags.items()])


def time_peer(model: str, peer: str, args: argparse.Namespace) -> float:
    flags = {"device": args.device, "seconds": args.seconds, "batch-size": args.batch_size}
    command = [sys.executable, str(HERE / "step_time.py"), model, "--peers", peer]
    return step_ms(command + [f"--{name}={value}" for name, value in flags.items()])


def compare(model: str, args: argparse.Namespace) -> Result:
    times: dict[str, list[float]] = {side: [] for side in ["reel", *args.peers]}
    for number in range(1, args.rounds + 1):
        for side, so_far in times.items():
            so_far.append(
                time_reel(model, args) if side == "reel" else time_peer(model, side, args)
            )
            print(f"{model}, round {number}: {side} {so_far[-1]:.4g} ms", file=sys.stderr)
    return Result(model, min(times["reel"]), {peer: min(times[peer]) for peer in args.peers})


def print_table(results: list[Result], peers: list[str]) -> None:
    rows = [["ms a step", "reel", *peers, "ratio"], ["---"] * (len(peers) + 3)]
    for result in results:
        times = [result.reel_ms, *result.peer_ms.values()]
        rows.append([result.model, *(f"{ms:.4g}" for ms in times), f"{result.ratio:.2f}"])
    for row in rows:
        print("|", " | ".join(f"{cell:>10}" for cell in row), "|")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="+", choices=MODELS)
    parser.add_argument("--peers", nargs="+", default=PEERS, choices=PEERS)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--batch-size", type=int, default=0, help="default: the model's own")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2.0, help="for each timing")
    parser.add_argument("--bin", type=Path, default=HERE.parent / "build" / "bin")
    parser.add_argument("--json", action="store_true", help="one JSON line for each model")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error(f"--rounds must be at least 1, got {args.rounds}")
    if not (args.bin / "reel-chess").exists():
        parser.error(f"there is no reel-chess in {args.bin}; run scripts/build")

    results = [compare(model, args) for model in args.models]
    if args.json:
        for result in results:
            print(json.dumps(asdict(result) | {"ratio": result.ratio}))
    else:
        print_table(results, args.peers)


if __name__ == "__main__":
    main()
