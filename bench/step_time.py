#!/usr/bin/env python3
"""Time one training step (forward, backward, update) in PyTorch or JAX.

    step_time.py chess-mlp compile... [--precision bf16...] [--device cuda] [--batch-size N]

Prints a JSON line for each peer and precision.
 Each peer gets its best case: data already on the device, fused loss and
optimizer, denormals flushed, and freed memory kept by malloc. Images have their channels last,
but for the peer `nchw`, which is PyTorch in its usual layout. The peer `graph` is PyTorch with the
whole step in one CUDA graph. bf16 is PyTorch's autocast, or in JAX bf16 operands with float32 sums.
On a GPU, float32 allows no TF32, tf32 allows it everywhere, and `default` leaves it to the peer.
"""

import argparse
import ctypes
import itertools
import json
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from plain_networks import PLAIN_MODELS, Model, jax_network, torch_network
from sequence_networks import GPTS, jax_gpt, torch_gpt, torch_lstm
from vision_networks import torch_resnet18, torch_unet

PEERS = ["eager", "nchw", "compile", "graph", "jax"]
RATES = {"sgd": 1e-3, "momentum": 1e-3, "adam": 3e-4, "adamw": 3e-4}
Step = Callable[[], None]


@dataclass(frozen=True)
class Job:
    """Shapes are those of one sample. Tokens come from a vocabulary of `outputs`."""

    torch_network: Callable[[], Any]
    jax_network: Callable[..., Any] | None
    batch_size: int
    input: tuple[int, ...]
    outputs: int
    optimizer: str
    loss: str = "ce"
    target: tuple[int, ...] = ()
    has_tokens: bool = False
    convolves: bool = False


def plain_job(model: Model) -> Job:
    return Job(
        partial(torch_network, model),
        partial(jax_network, model),
        model.batch_size,
        model.shape,
        model.layers[-1][1],
        model.optimizer,
        model.loss,
        convolves=model.layers[0][0] == "conv",
    )


JOBS = {
    **{name: plain_job(model) for name, model in PLAIN_MODELS.items()},
    **{
        name: Job(
            partial(torch_gpt, gpt),
            partial(jax_gpt, gpt),
            gpt.batch_size,
            (gpt.context,),
            gpt.vocabulary,
            "adamw",
            has_tokens=True,
        )
        for name, gpt in GPTS.items()
    },
    "lstm": Job(torch_lstm, None, 32, (64,), 65, "adamw", has_tokens=True),
    "resnet18": Job(torch_resnet18, None, 16, (3, 224, 224), 10, "momentum", convolves=True),
    "unet": Job(torch_unet, None, 8, (3, 128, 128), 4, "adamw", target=(128, 128), convolves=True),
}


def make_batch(job: Job, seed: int) -> tuple[Any, Any]:
    """Of the kind that reel's `--data fake` makes."""
    import numpy as np

    rng, rows = np.random.default_rng(seed), job.batch_size
    if job.has_tokens:
        x, y = rng.integers(job.outputs, size=(2, rows, *job.input))
        return x, y.flatten()
    x = rng.standard_normal((rows, *job.input), dtype=np.float32)
    if job.loss == "bce":
        return x, (rng.random((rows, job.outputs)) < 1 / job.outputs).astype(np.float32)
    return x, rng.integers(job.outputs, size=(rows, *job.target))


def torch_step(job: Job, args: argparse.Namespace) -> tuple[Step, Step]:
    import torch
    from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = args.precision != "float32"
    torch.backends.cuda.matmul.allow_tf32 = args.precision in ("tf32", "bf16")
    layout = {"memory_format": torch.channels_last} if job.convolves and args.peer != "nchw" else {}
    network = job.torch_network().to(args.device, **layout)
    turns = itertools.cycle(
        [
            (torch.from_numpy(x).to(args.device, **layout), torch.from_numpy(y).to(args.device))
            for x, y in map(partial(make_batch, job), range(args.batches))
        ]
    )
    criterion = binary_cross_entropy_with_logits if job.loss == "bce" else cross_entropy
    rate = RATES[job.optimizer]
    if job.optimizer.startswith("adam"):
        rule = torch.optim.AdamW if job.optimizer == "adamw" else torch.optim.Adam
        optimizer = rule(network.parameters(), rate, fused=True, capturable=args.peer == "graph")
    else:
        momentum = 0.9 if job.optimizer == "momentum" else 0.0
        optimizer = torch.optim.SGD(network.parameters(), rate, momentum=momentum, fused=True)

    def loss(x: Any, y: Any) -> Any:
        with torch.autocast(args.device, torch.bfloat16, enabled=args.precision == "bf16"):
            return criterion(network(x), y)

    mode = "reduce-overhead" if args.device == "cuda" else None
    forward = torch.compile(loss, mode=mode) if args.peer == "compile" else loss

    def step() -> None:
        optimizer.zero_grad()
        forward(*next(turns)).backward()
        optimizer.step()

    wait = torch.cuda.synchronize if args.device == "cuda" else lambda: None
    return as_cuda_graph(step) if args.peer == "graph" else step, wait


def as_cuda_graph(step: Step) -> Step:
    import torch

    # cuDNN picks its algorithms and the optimizer makes its state before the capture.
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        step()

    def replay(_keeps_the_tensors_alive: Step = step) -> None:
        graph.replay()

    return replay


def jax_step(job: Job, args: argparse.Namespace) -> tuple[Step, Step]:
    os.environ["JAX_PLATFORMS"] = args.device
    import jax
    import jax.numpy as jnp

    modes = {"float32": "float32", "tf32": "tensorfloat32"}
    jax.config.update("jax_default_matmul_precision", modes.get(args.precision))
    operand, tree, rate = (
        jnp.bfloat16 if args.precision == "bf16" else jnp.float32,
        jax.tree.map,
        RATES[job.optimizer],
    )

    def product(spec: str, a: Any, b: Any) -> Any:
        return jnp.einsum(
            spec, a.astype(operand), b.astype(operand), preferred_element_type=jnp.float32
        )

    assert job.jax_network
    params, logits = job.jax_network(product)
    turns = itertools.cycle(
        [
            (jnp.moveaxis(x, 1, -1), jnp.asarray(y))
            for x, y in map(partial(make_batch, job), range(args.batches))
        ]
    )

    def loss(params: Any, x: Any, y: Any) -> Any:
        z = logits(params, x)
        if job.loss == "bce":
            return (jax.nn.softplus(z) - z * y).mean()
        return -jnp.take_along_axis(jax.nn.log_softmax(z), y[:, None], 1).mean()

    def update(state: Any, x: Any, y: Any) -> Any:
        params, m, v = state
        g = jax.grad(loss)(params, x, y)
        if job.optimizer == "momentum":
            g = m = tree(lambda m, g: 0.9 * m + g, m, g)
        elif job.optimizer.startswith("adam"):
            m = tree(lambda m, g: 0.9 * m + 0.1 * g, m, g)
            v = tree(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
            g = tree(lambda m, v: m / (jnp.sqrt(v) + 1e-8), m, v)
        if job.optimizer == "adamw":
            g = tree(lambda g, p: g + 0.01 * p, g, params)
        return tree(lambda p, g: p - rate * g, params, g), m, v

    slots = {"sgd": 0, "momentum": 1}.get(job.optimizer, 2)
    state = [(params, *(tree(jnp.zeros_like, params) if i < slots else None for i in range(2)))]
    jitted = jax.jit(update, donate_argnums=0)

    def step() -> None:
        state[0] = jitted(state[0], *next(turns))

    return step, lambda: jax.block_until_ready(state[0])


def median_ms(step: Step, wait: Step, seconds: float) -> float:
    """Median over at least three groups of steps; each lasts about 50 ms and ends in a wait."""

    def group(steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            step()
        wait()
        return (time.perf_counter() - start) / steps

    group(2)
    steps, end = max(1, int(0.05 / group(1))), time.perf_counter() + seconds
    times: list[float] = []
    while len(times) < 3 or time.perf_counter() < end:
        times.append(group(steps))
    return statistics.median(times) * 1e3


def keep_freed_memory() -> None:
    """Else glibc returns large tensors to the kernel, and each step pays for page faults."""
    trim_threshold, mmap_max, arena_max = -1, -4, -8
    libc = ctypes.CDLL(None)
    for option, value in ((trim_threshold, -1), (mmap_max, 0), (arena_max, 1)):
        libc.mallopt(option, value)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", choices=JOBS)
    parser.add_argument("peers", nargs="+", choices=PEERS)
    parser.add_argument(
        "--precision",
        nargs="+",
        default=["float32"],
        choices=["float32", "tf32", "bf16", "default"],
    )
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--batch-size", type=int, default=0)
    parser.add_argument("--batches", type=int, default=8, help="that are taken in turn")
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--for-memory", action="store_true", help="leave malloc as it is")
    args = parser.parse_args()
    job = replace(JOBS[args.model], batch_size=args.batch_size or JOBS[args.model].batch_size)
    if "graph" in args.peers and (args.device != "cuda" or args.batches != 1):
        parser.error("the peer 'graph' needs --device cuda and --batches 1")
    if "jax" in args.peers and not job.jax_network:
        parser.error(f"there is no {args.model} in JAX")
    if not args.for_memory:
        keep_freed_memory()
    for peer, precision in itertools.product(args.peers, args.precision):
        line = {"model": args.model, "peer": peer, "precision": precision}
        make_step = jax_step if peer == "jax" else torch_step
        step, wait = make_step(job, argparse.Namespace(**vars(args) | line))
        print(json.dumps(line | {"step_ms": median_ms(step, wait, args.seconds)}), flush=True)


if __name__ == "__main__":
    main()
