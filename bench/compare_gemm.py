#!/usr/bin/env python3
"""Time the matrix products of products.cpp beside PyTorch's BLAS, oneDNN and XLA, in GFLOP/s.

    compare_gemm.py [--rounds 3] [--avx2]

Run it with a Python that has the peers, on an idle machine. The sides take turns, each in a fresh
process, and each is given its best. A linear layer's three passes are the three transposes.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from compare import AVX2_ONLY
from step_time import Step, keep_freed_memory, median_ms

Rates = dict[str, float]  # by reel-bench's names
PRODUCT = re.compile(r"linear<Pass::(\w+)>/batch:(\d+)/in:(\d+)/out:(\d+)")


def with_blas(which: str, batch: int, inputs: int, outputs: int) -> Step:
    import torch

    x, w, y = torch.randn(batch, inputs), torch.randn(outputs, inputs), torch.randn(batch, outputs)
    a, b = {"forward": (x, w.T), "input_gradient": (y, w), "weight_gradient": (y.T, x)}[which]
    return partial(torch.mm, a, b, out=a @ b)


def with_onednn(which: str, batch: int, inputs: int, outputs: int) -> Step:
    import torch

    w = torch.randn(outputs, inputs)
    x, y = torch.randn(batch, inputs).to_mkldnn(), torch.randn(batch, outputs).to_mkldnn()
    steps: dict[str, Step] = {
        "forward": partial(torch.ops.aten.mkldnn_linear, x, w),
        "input_gradient": partial(torch.ops.aten.mkldnn_linear_backward_input, x.shape, y, w),
        "weight_gradient": partial(torch.ops.aten.mkldnn_linear_backward_weights, y, x, w, False),
    }
    return steps[which]


def with_xla(which: str, batch: int, inputs: int, outputs: int) -> Step:
    import jax

    x, w, y = map(jax.numpy.ones, [(batch, inputs), (outputs, inputs), (batch, outputs)])
    form, a, b = {
        "forward": ("bi,oi->bo", x, w),
        "input_gradient": ("bo,oi->bi", y, w),
        "weight_gradient": ("bo,bi->oi", y, x),
    }[which]
    product = jax.jit(partial(jax.numpy.einsum, form))
    return lambda: product(a, b).block_until_ready()


PEERS: dict[str, Callable[[str, int, int, int], Step]] = {
    "BLAS": with_blas,
    "oneDNN": with_onednn,
    "XLA": with_xla,
}


def time_peer(peer: str, names: list[str], seconds: float) -> Rates:
    keep_freed_memory()
    rates = {}
    for match in filter(None, map(PRODUCT.match, names)):
        batch, inputs, outputs = map(int, match.groups()[1:])
        ms = median_ms(PEERS[peer](match[1], batch, inputs, outputs), lambda: None, seconds)
        rates[match.string] = 2e-6 * batch * inputs * outputs / ms
    return rates


def time_reel(args: argparse.Namespace) -> Rates:
    flags = [f"filter=^fma_ceiling|^linear.*{args.only}", f"min_time={args.seconds}", "format=json"]
    command = [args.bin / "reel-bench", *(f"--benchmark_{flag}" for flag in flags)]
    runs = json.loads(subprocess.check_output(command))["benchmarks"]
    return {run["name"].removesuffix("/real_time"): run["FLOP"] / 1e9 for run in runs}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", default="", metavar="REGEX", help="products with this name")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.2, help="for each timing")
    parser.add_argument("--avx2", action="store_true", help="hold every side to AVX2")
    parser.add_argument("--bin", type=Path, default=Path(__file__).parents[1] / "build" / "bin")
    parser.add_argument("--peer", choices=PEERS, help="time only it, on the names in the input")
    args = parser.parse_args()
    if args.peer:
        print(json.dumps(time_peer(args.peer, json.load(sys.stdin), args.seconds)))
        return
    if args.rounds < 1:
        parser.error(f"--rounds must be at least 1, got {args.rounds}")

    os.environ.update({"JAX_PLATFORMS": "cpu"} | (AVX2_ONLY if args.avx2 else {}))
    rounds: dict[str, list[Rates]] = {side: [] for side in ["reel", *PEERS]}
    for _ in range(args.rounds):
        rounds["reel"].append(ours := time_reel(args))
        for peer in PEERS:
            command = [sys.executable, __file__, f"--peer={peer}", f"--seconds={args.seconds}"]
            output = subprocess.check_output(command, input=json.dumps(list(ours)), text=True)
            rounds[peer].append(json.loads(output))

    ceiling = max(rates["fma_ceiling"] for rates in rounds["reel"])
    print(f"The ceiling is {ceiling:.0f} GFLOP/s.\n")
    print(f"| pass | batch, in, out | {' | '.join(rounds)} | of the ceiling | over the best peer |")
    print("|---" * (len(rounds) + 4) + "|")
    for match in filter(None, map(PRODUCT.match, rounds["reel"][0])):
        best = [max(rates[match.string] for rates in found) for found in rounds.values()]
        cells = [match[1], ", ".join(match.groups()[1:]), *(f"{rate:.0f}" for rate in best)]
        print(
            "|", " | ".join(cells), f"| {best[0] / ceiling:.0%} | {best[0] / max(best[1:]):.2f} |"
        )


if __name__ == "__main__":
    main()
