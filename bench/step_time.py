#!/usr/bin/env python3
"""Time one float32 training step (forward, backward, update) in PyTorch and JAX.

    step_time.py chess-mlp digits-mlp --peers eager compile jax [--device cuda] [--batch-size N]

Prints one JSON line per model and peer. Each peer gets its best case: data already on the device,
fused loss and optimizer, denormals flushed, freed memory kept by malloc, and the faster of the two
image layouts. The peer `graph` is PyTorch with the whole step, optimizer too, in one CUDA graph.
TF32=1 in the environment allows TF32 matrix math on a GPU.
"""

import argparse
import ctypes
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Layer = tuple[Any, ...]  # a kind, then its arguments


@dataclass(frozen=True)
class Model:
    shape: tuple[int, ...]
    batch_size: int
    loss: str
    optimizer: str
    layers: list[Layer]


def conv(channels: int, size: int = 3, stride: int = 1, pad: int = 1) -> Layer:
    return ("conv", channels, size, stride, pad)


RELU, FLAT, NORM, SILU = ("relu",), ("flatten",), ("batchnorm",), ("silu",)
POOL2, POOL3, DROP = ("pool", 2, 2), ("pool", 3, 2), ("dropout", 0.25)
# fmt: off
MODELS = {
    "digits-mlp": Model((144,), 64, "ce", "sgd", [
        ("linear", 72), ("hardtanh",), ("linear", 36), SILU, ("linear", 18), SILU, ("linear", 10)]),
    "small-cnn": Model((1, 28, 28), 128, "ce", "adam", [
        conv(32), RELU, POOL2, conv(64), RELU, POOL2, FLAT, ("linear", 128), RELU, ("linear", 10)]),
    "chess-mlp": Model((7, 8, 8), 256, "bce", "sgd", [
        FLAT, ("linear", 4096), RELU, ("linear", 4096)]),
    "chess-conv": Model((7, 8, 8), 64, "bce", "adam", [
        *[conv(128), NORM, RELU] * 8, FLAT, ("linear", 1024), RELU, ("linear", 4096)]),
    "deep-conv": Model((3, 28, 28), 64, "ce", "adam", [
        *[conv(16), RELU] * 100, FLAT, ("linear", 10)]),
    "alexnet": Model((3, 256, 256), 32, "ce", "momentum", [
        conv(64, 11, 4, 0), RELU, POOL3, conv(192, 5, 1, 2), RELU, POOL3,
        conv(384), RELU, conv(256), RELU, conv(256), RELU, POOL3, FLAT,
        ("linear", 4096), RELU, DROP, ("linear", 4096), RELU, DROP, ("linear", 1000)]),
    "vgg11": Model((3, 256, 256), 8, "ce", "momentum", [
        conv(64), RELU, POOL2, conv(128), RELU, POOL2, *[conv(256), RELU] * 2, POOL2,
        *[conv(512), RELU] * 2, POOL2, *[conv(512), RELU] * 2, POOL2, FLAT,
        ("linear", 4096), RELU, ("linear", 4096), RELU, ("linear", 1000)]),
}
# Networks of other kinds and odd sizes.
OTHER_MODELS = {
    "odd-mlp": Model((301,), 100, "ce", "adam", [
        ("linear", 517), RELU, ("linear", 259), RELU, ("linear", 7)]),
    "odd-cnn": Model((3, 45, 45), 19, "ce", "adam", [
        conv(23), NORM, RELU, POOL2, conv(37), NORM, RELU, POOL2, conv(51), NORM, RELU, FLAT,
        ("linear", 13)]),
    "lenet": Model((1, 32, 32), 256, "ce", "sgd", [
        conv(6, 5, 1, 0), RELU, POOL2, conv(16, 5, 1, 0), RELU, POOL2, FLAT,
        ("linear", 120), RELU, ("linear", 84), RELU, ("linear", 10)]),
    "strided": Model((3, 64, 64), 32, "ce", "adam", [
        conv(32, 7, 2, 3), RELU, conv(64, 3, 2), RELU, conv(128, 4, 2), RELU, FLAT,
        ("linear", 10)]),
    "separable": Model((3, 32, 32), 32, "ce", "adam", [
        conv(64), RELU, *[("depthwise", 64), RELU, conv(64, 1, 1, 0), NORM, RELU] * 3, POOL2, FLAT,
        ("linear", 10)]),
}
# fmt: on
PEERS = ["eager", "compile", "graph", "jax"]
Step = Callable[[], None]


def torch_network(model: Model) -> Any:
    import torch
    from torch import nn

    network, x = nn.Sequential(), torch.zeros(2, *model.shape)
    for kind, *args in model.layers:
        width = x.shape[1]
        makers: dict[str, Callable[..., Any]] = {
            "linear": lambda n, width=width: nn.Linear(width, n),
            "conv": lambda *spec, width=width: nn.Conv2d(width, *spec),
            "depthwise": lambda n: nn.Conv2d(n, n, 3, padding=1, groups=n),
            "batchnorm": lambda width=width: nn.BatchNorm2d(width),
            "relu": lambda: nn.ReLU(inplace=True),
            "pool": nn.MaxPool2d,
            "dropout": nn.Dropout,
            "flatten": nn.Flatten,
            "silu": nn.SiLU,
            "hardtanh": nn.Hardtanh,
        }
        layer = makers[kind](*args)
        network.append(layer)
        x = layer(x).detach()
    return network


def torch_step(model: Model, batch_size: int, device: str, peer: str, channels_last: bool) -> Step:
    import torch
    from torch.nn import functional

    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = bool(
        os.environ.get("TF32")
    )
    network, x = (
        torch_network(model).to(device),
        torch.randn(batch_size, *model.shape, device=device),
    )
    if channels_last:
        network, x = (
            network.to(memory_format=torch.channels_last),
            x.to(memory_format=torch.channels_last),
        )
    outputs = model.layers[-1][1]
    if model.loss == "bce":
        y = (torch.rand(batch_size, outputs, device=device) < 0.0054).float()
        criterion = functional.binary_cross_entropy_with_logits
    else:
        y, criterion = (
            torch.randint(outputs, (batch_size,), device=device),
            functional.cross_entropy,
        )
    if model.optimizer == "adam":
        optimizer = torch.optim.Adam(
            network.parameters(), 3e-4, fused=True, capturable=peer == "graph"
        )
    else:
        momentum = 0.9 if model.optimizer == "momentum" else 0.0
        optimizer = torch.optim.SGD(network.parameters(), 1e-3, momentum=momentum, fused=True)

    def loss(x: Any, y: Any) -> Any:
        return criterion(network(x), y)

    forward = (
        torch.compile(loss, mode="reduce-overhead" if device == "cuda" else None)
        if peer == "compile"
        else loss
    )

    def step() -> None:
        optimizer.zero_grad()
        forward(x, y).backward()
        optimizer.step()

    return as_cuda_graph(step) if peer == "graph" else step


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


def jax_step(model: Model, batch_size: int) -> tuple[Step, Step]:
    import jax
    import jax.numpy as jnp
    import numpy as np

    jax.config.update(
        "jax_default_matmul_precision", "tensorfloat32" if os.environ.get("TF32") else "float32"
    )
    rng = np.random.default_rng(0)

    def normal(*shape: int, scale: float = 1.0) -> Any:
        return jnp.asarray(rng.standard_normal(shape, dtype=np.float32) * scale)

    def apply(layer: Layer, p: list[Any], x: Any, key: Any) -> Any:
        kind, *args = layer
        if kind == "linear":
            return x @ p[0] + p[1]
        if kind == "conv":
            return p[1] + jax.lax.conv_general_dilated(
                x,
                p[0],
                (args[2],) * 2,
                [(args[3],) * 2] * 2,
                dimension_numbers=("NHWC", "HWIO", "NHWC"),
            )
        if kind == "depthwise":
            layout = ("NHWC", "HWIO", "NHWC")
            return p[1] + jax.lax.conv_general_dilated(
                x, p[0], (1, 1), "SAME", dimension_numbers=layout, feature_group_count=args[0]
            )
        if kind == "batchnorm":
            return (x - x.mean((0, 1, 2))) * jax.lax.rsqrt(x.var((0, 1, 2)) + 1e-5) * (
                1 + p[0]
            ) + p[1]
        if kind == "pool":
            size, stride = (1, args[0], args[0], 1), (1, args[1], args[1], 1)
            return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, size, stride, "VALID")
        if kind == "dropout":
            return x * jax.random.bernoulli(key, 1 - args[0], x.shape) / (1 - args[0])
        if kind == "flatten":
            return x.reshape(len(x), -1)
        return {"relu": jax.nn.relu, "silu": jax.nn.silu, "hardtanh": jax.nn.hard_tanh}[kind](x)

    x, key = normal(batch_size, *model.shape[1:], model.shape[0]), jax.random.key(0)
    params, probe = [], x[:2]
    for layer in model.layers:
        width, p = probe.shape[-1], []
        if layer[0] == "linear":
            p = [normal(width, layer[1], scale=width**-0.5), jnp.zeros(layer[1])]
        elif layer[0] == "conv":
            size = layer[2]
            p = [
                normal(size, size, width, layer[1], scale=(width * size * size) ** -0.5),
                jnp.zeros(layer[1]),
            ]
        elif layer[0] == "depthwise":
            p = [normal(3, 3, 1, width, scale=1 / 3), jnp.zeros(width)]
        elif layer[0] == "batchnorm":
            p = [jnp.zeros(width), jnp.zeros(width)]
        params.append(p)
        probe = apply(layer, p, probe, key)
    outputs = probe.shape[1]
    y = (
        jnp.asarray(rng.random((batch_size, outputs)) < 0.0054, jnp.float32)
        if model.loss == "bce"
        else (jnp.asarray(rng.integers(outputs, size=(batch_size, 1))))
    )

    def loss(params: Any, x: Any, y: Any, key: Any) -> Any:
        for layer, p in zip(model.layers, params, strict=True):
            x = apply(layer, p, x, key)
        if model.loss == "bce":
            return (jax.nn.softplus(x) - x * y).mean()
        return -jnp.take_along_axis(jax.nn.log_softmax(x), y, 1).mean()

    def update(state: Any, x: Any, y: Any, key: Any) -> Any:
        params, m, v = state
        g, tree = jax.grad(loss)(params, x, y, key), jax.tree.map
        if model.optimizer == "momentum":
            g = m = tree(lambda m, g: 0.9 * m + g, m, g)
        elif model.optimizer == "adam":
            m, v = (
                tree(lambda m, g: 0.9 * m + 0.1 * g, m, g),
                tree(lambda v, g: 0.999 * v + 0.001 * g * g, v, g),
            )
            g = tree(lambda m, v: 0.1 * m / (jnp.sqrt(v) + 1e-8), m, v)
        return tree(lambda p, g: p - 1e-3 * g, params, g), m, v

    slots = {"sgd": 0, "momentum": 1, "adam": 2}[model.optimizer]
    state = [
        (params, *(jax.tree.map(jnp.zeros_like, params) if i < slots else None for i in range(2)))
    ]
    jitted = jax.jit(update, donate_argnums=0)

    def step() -> None:
        state[0] = jitted(state[0], x, y, key)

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


def measure(name: str, peer: str, args: argparse.Namespace) -> dict[str, Any]:
    model = (MODELS | OTHER_MODELS)[name]
    batch_size = args.batch_size or model.batch_size
    if peer == "jax":
        import jax

        version, ms = jax.__version__, median_ms(*jax_step(model, batch_size), args.seconds)
    else:
        import torch

        wait = torch.cuda.synchronize if args.device == "cuda" else lambda: None
        layouts = [False, True] if model.layers[0][0] == "conv" else [False]
        if args.for_memory:  # a process has only one peak
            layouts = layouts[-1:]
        version = torch.__version__
        ms = min(
            median_ms(
                torch_step(model, batch_size, args.device, peer, layout),
                wait,
                args.seconds,
            )
            for layout in layouts
        )
    return {
        "model": name,
        "peer": peer,
        "version": version,
        "batch_size": batch_size,
        "step_ms": round(ms, 4),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="+", choices=MODELS | OTHER_MODELS)
    parser.add_argument("--peers", nargs="+", default=["eager", "jax"], choices=PEERS)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--batch-size", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--for-memory", action="store_true", help="default malloc, one layout")
    args = parser.parse_args()
    if "graph" in args.peers and args.device != "cuda":
        parser.error("the peer 'graph' needs --device cuda")
    if len(args.models) == len(args.peers) == 1:
        os.environ["JAX_PLATFORMS"] = args.device
        if not args.for_memory:
            keep_freed_memory()
        print(json.dumps(measure(args.models[0], args.peers[0], args)), flush=True)
        return
    # One process per measurement, so that no peer's idle thread pool slows the next.
    options = [
        "--device",
        args.device,
        "--batch-size",
        str(args.batch_size),
        "--seconds",
        str(args.seconds),
    ]
    for name in args.models:
        for peer in args.peers:
            subprocess.run([sys.executable, __file__, name, "--peers", peer, *options], check=True)


if __name__ == "__main__":
    main()
