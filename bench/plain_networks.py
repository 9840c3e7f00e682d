"""Networks that are a list of layers, in PyTorch and JAX."""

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


RELU, FLAT, NORM, SILU, GELU = ("relu",), ("flatten",), ("batchnorm",), ("silu",), ("gelu",)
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
    "least": Model((2,), 2, "ce", "sgd", [("linear", 2)]),  # shows what a side needs to start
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
# Networks that no kernel was tuned for.
UNTUNED_MODELS = {
    "wide-mlp": Model((784,), 512, "ce", "adam", [
        *[("linear", 1024), GELU] * 3, ("linear", 100)]),
    "atari": Model((4, 84, 84), 64, "ce", "adam", [
        conv(32, 8, 4, 0), RELU, conv(64, 4, 2, 0), RELU, conv(64, 3, 1, 0), RELU, FLAT,
        ("linear", 512), RELU, ("linear", 18)]),
    "cifar-vgg": Model((3, 32, 32), 64, "ce", "momentum", [
        *[conv(48), NORM, RELU] * 2, POOL2, *[conv(96), NORM, RELU] * 2, POOL2,
        *[conv(192), NORM, RELU] * 2, POOL2, FLAT, ("linear", 100)]),
    "mixer": Model((3, 64, 64), 32, "ce", "adam", [
        conv(192, 4, 4, 0), GELU, *[("depthwise", 192), NORM, conv(192, 1, 1, 0), GELU] * 4,
        POOL2, FLAT, ("linear", 10)]),
    "critic": Model((3, 64, 64), 32, "ce", "adam", [
        conv(64, 4, 2), SILU, conv(128, 4, 2), NORM, SILU, conv(256, 4, 2), NORM, SILU, FLAT,
        ("linear", 2)]),
}
# fmt: on
PLAIN_MODELS = MODELS | OTHER_MODELS | UNTUNED_MODELS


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
            "gelu": nn.GELU,
            "hardtanh": nn.Hardtanh,
        }
        layer = makers[kind](*args)
        network.append(layer)
        x = layer(x).detach()
    return network


def jax_network(model: Model, product: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    """The parameters, and the logits as a function of them and a batch, with channels last."""
    import jax
    import jax.numpy as jnp
    import numpy as np

    rng = np.random.default_rng(0)

    def normal(*shape: int, scale: float = 1.0) -> Any:
        return jnp.asarray(rng.standard_normal(shape, dtype=np.float32) * scale)

    def apply(layer: Layer, p: list[Any], x: Any, key: Any) -> Any:
        kind, *args = layer
        if kind == "linear":
            return product("bi,io->bo", x, p[0]) + p[1]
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
        if kind == "gelu":
            return jax.nn.gelu(x, approximate=False)
        return {"relu": jax.nn.relu, "silu": jax.nn.silu, "hardtanh": jax.nn.hard_tanh}[kind](x)

    probe, key = normal(2, *model.shape[1:], model.shape[0]), jax.random.key(0)
    params = []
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

    def logits(params: Any, x: Any) -> Any:
        for layer, p in zip(model.layers, params, strict=True):
            x = apply(layer, p, x, key)
        return x

    return params, logits
