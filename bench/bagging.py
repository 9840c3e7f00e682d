#!/usr/bin/env python3
"""Time reel-bag beside JAX and scikit-learn, on one ensemble of 144-72-36-18-10 networks.

    bagging.py MNIST_mini.dat [--rounds 3] [-n 15 -s 15000 -b 12000 -e 30]

Run it with a Python that has both peers. The three take turns, each in a fresh process, and each
is given its best time. reel's is that of the whole process. A peer's leaves out starting Python
and reading the data, but has its imports and JAX's compilation, which a user waits for too.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import warnings
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

PROGRAM = Path(__file__).resolve().parents[1] / "build/bin/reel-bag"
WIDTHS, BATCH_SIZE, LEARNING_RATE = (144, 72, 36, 18, 10), 64, 0.1


def with_jax(x: Any, y: Any, test: Any, args: argparse.Namespace) -> Any:
    """All members as one compiled, vectorised scan."""
    import jax
    import jax.numpy as jnp

    rng = np.random.default_rng(1)
    params = [
        (
            rng.uniform(-1, 1, (args.n, i, o)).astype(np.float32) * (6 / (i + o)) ** 0.5,
            np.zeros((args.n, o), np.float32),
        )
        for i, o in pairwise(WIDTHS)
    ]
    bags = rng.integers(len(x), size=(args.n, args.b))
    x, y = jnp.asarray(x), jnp.asarray(y)
    activations = (jax.nn.hard_tanh, jax.nn.silu, jax.nn.silu, lambda v: v)

    def logits(params: Any, x: Any) -> Any:
        for (weight, bias), activation in zip(params, activations, strict=True):
            x = activation(x @ weight + bias)
        return x

    def loss(params: Any, rows: Any) -> Any:
        scores = jax.nn.log_softmax(logits(params, x[rows]))
        return -jnp.take_along_axis(scores, y[rows, None], 1).mean()

    def step(params: Any, rows: Any) -> Any:
        gradients = jax.grad(loss)(params, rows)
        return jax.tree.map(lambda p, g: p - LEARNING_RATE * g, params, gradients), None

    epoch = jax.jit(jax.vmap(lambda params, batches: jax.lax.scan(step, params, batches)[0]))
    for _ in range(args.e):
        rows = rng.permuted(bags, axis=1)[:, : args.b // BATCH_SIZE * BATCH_SIZE]
        params = epoch(params, rows.reshape(args.n, -1, BATCH_SIZE))
    votes = jax.vmap(lambda p: jax.nn.softmax(logits(p, test)))(params)
    return np.asarray(votes.mean(0).argmax(1))


def with_sklearn(x: Any, y: Any, test: Any, args: argparse.Namespace) -> Any:
    """A process for each core. Its networks have ReLU only."""
    from sklearn.ensemble import BaggingClassifier
    from sklearn.neural_network import MLPClassifier

    warnings.simplefilter("ignore")
    member = MLPClassifier(
        WIDTHS[1:-1],
        solver="sgd",
        momentum=0,
        batch_size=BATCH_SIZE,
        max_iter=args.e,
        learning_rate_init=LEARNING_RATE,
        n_iter_no_change=args.e,
    )
    return BaggingClassifier(member, args.n, max_samples=args.b, n_jobs=-1).fit(x, y).predict(test)


PEERS = {"jax": with_jax, "sklearn": with_sklearn}


def run_peer(args: argparse.Namespace) -> None:
    packed = np.fromfile(args.file, np.uint8).reshape(-1, WIDTHS[0] // 2)
    rows = np.random.default_rng(0).permutation(len(packed))[: args.s or None]
    pixels = np.stack([packed[rows] >> 4, packed[rows] & 15], -1).reshape(len(rows), -1)
    x, y, split = pixels.astype(np.float32) / 15, rows % 10, int(0.8 * len(rows))
    start = time.perf_counter()
    predicted = PEERS[args.peer](x[:split], y[:split], x[split:], args)
    seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "test_accuracy": (predicted == y[split:]).mean()}))


def measure(side: str, args: argparse.Namespace) -> tuple[float, float]:
    """Seconds and accuracy."""
    sizes = [word for flag in "nsbe" for word in (f"-{flag}", str(getattr(args, flag)))]
    if side in PEERS:
        command = [sys.executable, __file__, args.file, *sizes, "--peer", side]
        summary = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
        return summary["seconds"], summary["test_accuracy"]
    with tempfile.TemporaryDirectory() as out:
        command = [PROGRAM, "-f", args.file, *sizes, "--device", "cpu", "--out", out]
        start = time.perf_counter()
        summary = json.loads(subprocess.check_output([*command, "--no-plots", "--quiet", "--json"]))
        return time.perf_counter() - start, summary["test_accuracy"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file")
    for flag, default in {"-n": 15, "-s": 15000, "-b": 12000, "-e": 30}.items():
        parser.add_argument(flag, type=int, default=default, help="as for reel-bag")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peer", choices=list(PEERS), help="run only this one, once")
    args = parser.parse_args()
    if args.peer:
        run_peer(args)
        return

    rounds = [{side: measure(side, args) for side in ["reel", *PEERS]} for _ in range(args.rounds)]
    best = {side: min(each[side] for each in rounds) for side in rounds[0]}
    print("| | seconds | over reel's | test accuracy |\n|---|---|---|---|")
    for side, (seconds, accuracy) in best.items():
        print(f"| {side} | {seconds:.2f} | {seconds / best['reel'][0]:.1f} | {accuracy:.1%} |")


if __name__ == "__main__":
    main()
