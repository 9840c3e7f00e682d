#!/usr/bin/env python3
"""Time the benchmarks of linalg.cpp beside PyTorch.

    compare_ops.py [--device cuda] [--threads N] [NAME...]

Run it with a Python that has PyTorch, on an idle machine. The sides take turns, and each is given
its best mean. The ratio is PyTorch's time over reel's.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

Call = Callable[[], object]


def network(device: str, backward: bool) -> Call:
    nn = torch.nn
    model = nn.Sequential(
        nn.Linear(1, 1000), nn.Sigmoid(), nn.Linear(1000, 1000), nn.Sigmoid(), nn.Linear(1000, 1)
    ).to(device)
    x, target = torch.randn(2, 200, 1, device=device)

    def call() -> None:
        with torch.set_grad_enabled(backward):
            loss = nn.functional.mse_loss(model(x), target)
        if backward:
            loss.backward()
            model.zero_grad()

    return call


def outer(device: str, n: int) -> Call:
    return partial(torch.outer, *torch.randn(2, n, device=device))


def factorise(device: str, op: Callable[[Any], object], dtype: Any = torch.float32) -> Call:
    n = 1000
    root = torch.randn(n, n, dtype=dtype, device=device)
    return partial(op, root @ root.T / n + torch.eye(n, dtype=dtype, device=device))


# By reel-bench's names. Each takes the device, and gives the call to time.
BENCHMARKS: dict[str, Callable[[str], Call]] = {
    "network_forward": partial(network, backward=False),
    "network_forward_backward": partial(network, backward=True),
    **{f"outer_product/{n}": partial(outer, n=n) for n in (100, 1000, 10000)},
    "factorise/inverse/1000": partial(factorise, op=torch.linalg.inv),
    "factorise/inverse64/1000": partial(factorise, op=torch.linalg.inv, dtype=torch.float64),
    "factorise/solve/1000": partial(factorise, op=lambda a: torch.linalg.solve(a, a[0])),
    "factorise/cholesky/1000": partial(factorise, op=torch.linalg.cholesky),
}


def torch_ms(name: str, args: argparse.Namespace) -> float:
    call = BENCHMARKS[name](args.device)
    on_gpu = args.device == "cuda"

    def mean_ms(seconds: float) -> float:
        calls, start = 0, time.perf_counter()
        while time.perf_counter() - start < seconds:
            for _ in range(50 if on_gpu else 1):  # as reel-bench does
                call()
                calls += 1
            if on_gpu:
                torch.cuda.synchronize()
        return 1000 * (time.perf_counter() - start) / calls

    mean_ms(args.seconds / 4)  # warms up
    return mean_ms(args.seconds)


def reel_ms(name: str, args: argparse.Namespace) -> float:
    command = [
        str(args.bin / "reel-bench"),
        f"--device={args.device}",
        f"--threads={args.threads}",
        f"--benchmark_filter=^{name}/real_time$",
        f"--benchmark_min_time={args.seconds}",
        "--benchmark_format=json",
    ]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode != 0 or not run.stdout:
        sys.exit(f"compare_ops.py: {' '.join(command)} failed:\n{run.stderr.strip()}")
    return float(json.loads(run.stdout)["benchmarks"][0]["real_time"]) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="parts of names; default: all")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each timing")
    parser.add_argument("--bin", type=Path, default=Path(__file__).parents[1] / "build" / "bin")
    args = parser.parse_args()
    names = [name for name in BENCHMARKS if any(part in name for part in args.names or [""])]
    if not names:
        parser.error(f"no benchmark matches; there are: {', '.join(BENCHMARKS)}")
    if min(args.rounds, args.threads, args.seconds) <= 0:
        parser.error("--rounds, --threads and --seconds must be positive")
    if not (args.bin / "reel-bench").exists():
        parser.error(f"there is no reel-bench in {args.bin}; run scripts/build")

    torch.set_num_threads(args.threads)
    print(f"| {'ms':<26} | {'reel':>9} | {'PyTorch':>9} | ratio |\n|---|---|---|---|")
    for name in names:
        rounds = [(reel_ms(name, args), torch_ms(name, args)) for _ in range(args.rounds)]
        ours, theirs = map(min, zip(*rounds, strict=True))
        print(f"| {name:<26} | {ours:9.4g} | {theirs:9.4g} | {theirs / ours:5.2f} |", flush=True)


if __name__ == "__main__":
    main()
