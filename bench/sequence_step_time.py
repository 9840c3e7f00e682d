#!/usr/bin/env python3
"""Time one float32 training step of a GPT or an LSTM in PyTorch or JAX, on the CPU.

    sequence_step_time.py gpt-tiny jax

Prints one JSON line. The rules are those of step_time.py. Steps cycle through eight batches, so
that no model learns its data by heart. JAX runs the GPTs only.
"""

import argparse
import itertools
import json
import os
from dataclasses import dataclass
from typing import Any

from step_time import Step, keep_freed_memory, median_ms


@dataclass(frozen=True)
class Gpt:
    """GPT-2's layout: learned positions, pre-norm blocks with biases, a tied head, no dropout."""

    vocabulary: int
    context: int
    layers: int
    heads: int
    width: int
    batch_size: int
    gelu: str = "none"


GPTS = {
    "gpt-tiny": Gpt(65, 64, 4, 4, 128, 12),
    "gpt-small": Gpt(65, 256, 6, 6, 384, 8),
    "gpt-long": Gpt(65, 2048, 2, 4, 256, 1),
    "gpt2": Gpt(50257, 64, 12, 12, 768, 4, gelu="tanh"),
}
SEQUENCE_MODELS = [*GPTS, "lstm"]
BATCHES = 8


def torch_gpt(gpt: Gpt) -> Any:
    import torch
    from torch import nn
    from torch.nn import functional

    class Block(nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.norm = nn.LayerNorm(gpt.width)
            self.qkv, self.out = (
                nn.Linear(gpt.width, 3 * gpt.width),
                nn.Linear(gpt.width, gpt.width),
            )
            self.mlp = nn.Sequential(
                nn.LayerNorm(gpt.width),
                nn.Linear(gpt.width, 4 * gpt.width),
                nn.GELU(gpt.gelu),
                nn.Linear(4 * gpt.width, gpt.width),
            )

        def forward(self, x: Any) -> Any:
            q, k, v = self.qkv(self.norm(x)).unflatten(2, (3, gpt.heads, -1)).permute(2, 0, 3, 1, 4)
            mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
            x = x + self.out(mixed.transpose(1, 2).flatten(2))
            return x + self.mlp(x)

    class Network(nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.tokens = nn.Parameter(0.02 * torch.randn(gpt.vocabulary, gpt.width))
            self.places = nn.Parameter(0.02 * torch.randn(gpt.context, gpt.width))
            self.blocks = nn.Sequential(
                *(Block() for _ in range(gpt.layers)), nn.LayerNorm(gpt.width)
            )

        def forward(self, x: Any) -> Any:
            hidden = self.blocks(functional.embedding(x, self.tokens) + self.places)
            return functional.linear(hidden, self.tokens).flatten(0, 1)

    return Network()


def torch_lstm() -> Any:
    """65 tokens, embedded in 256; two LSTM layers of 256; a linear head at each of 64 places."""
    from torch import nn

    class Network(nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.tokens, self.head = nn.Embedding(65, 256), nn.Linear(256, 65)
            self.lstm = nn.LSTM(256, 256, 2, batch_first=True)

        def forward(self, x: Any) -> Any:
            return self.head(self.lstm(self.tokens(x))[0]).flatten(0, 1)

    return Network()


def torch_step(name: str, compiled: bool) -> Step:
    import torch

    torch.set_flush_denormal(True)
    gpt = GPTS.get(name)
    network = torch_gpt(gpt) if gpt else torch_lstm()
    count, rows, length = (gpt.vocabulary, gpt.batch_size, gpt.context) if gpt else (65, 32, 64)
    turns = itertools.cycle(
        [
            (torch.randint(count, (rows, length)), torch.randint(count, (rows * length,)))
            for _ in range(BATCHES)
        ]
    )
    optimizer = torch.optim.AdamW(network.parameters(), 3e-4, fused=True)

    def loss(x: Any, y: Any) -> Any:
        return torch.nn.functional.cross_entropy(network(x), y)

    forward = torch.compile(loss) if compiled else loss

    def step() -> None:
        optimizer.zero_grad()
        forward(*next(turns)).backward()
        optimizer.step()

    return step


def jax_step(gpt: Gpt) -> tuple[Step, Step]:
    import jax
    import jax.numpy as jnp
    import numpy as np

    rng, tree, width = np.random.default_rng(0), jax.tree.map, gpt.width

    def weights(rows: int, columns: int) -> Any:
        return jnp.asarray(0.02 * rng.standard_normal((rows, columns), dtype=np.float32))

    def linear(p: Any, x: Any) -> Any:
        return jnp.einsum("bti,io->bto", x, p[0]) + p[1]

    def norm(p: Any, x: Any) -> Any:
        return jax.nn.standardize(x, epsilon=1e-5) * p[0] + p[1]

    def loss(params: Any, x: Any, y: Any) -> Any:
        tokens, places, blocks, last = params
        x, causal = tokens[x] + places, jnp.tri(gpt.context, dtype=bool)
        for first_norm, second_norm, qkv, out, up, down in blocks:
            q, k, v = (
                part.reshape(*x.shape[:2], gpt.heads, -1)
                for part in jnp.split(linear(qkv, norm(first_norm, x)), 3, -1)
            )
            scores = jnp.where(
                causal, jnp.einsum("bqhd,bkhd->bhqk", q, k) * q.shape[-1] ** -0.5, -jnp.inf
            )
            x = x + linear(
                out, jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores), v).reshape(x.shape)
            )
            x = x + linear(down, jax.nn.gelu(linear(up, norm(second_norm, x)), gpt.gelu == "tanh"))
        logits = jnp.einsum("bti,oi->bto", norm(last, x), tokens)
        return -jnp.take_along_axis(jax.nn.log_softmax(logits), y[..., None], -1).mean()

    def update(state: Any, x: Any, y: Any) -> Any:
        params, m, v = state
        g = jax.grad(loss)(params, x, y)
        m, v = (
            tree(lambda m, g: 0.9 * m + 0.1 * g, m, g),
            tree(lambda v, g: 0.999 * v + 0.001 * g * g, v, g),
        )
        return (
            tree(lambda p, m, v: p - 3e-5 * (m / (jnp.sqrt(v) + 1e-8) + 0.01 * p), params, m, v),
            m,
            v,
        )

    def scale_and_shift() -> Any:
        return jnp.ones(width), jnp.zeros(width)

    sizes = [(width, 3 * width), (width, width), (width, 4 * width), (4 * width, width)]
    blocks = [
        [
            scale_and_shift(),
            scale_and_shift(),
            *((weights(*size), jnp.zeros(size[1])) for size in sizes),
        ]
        for _ in range(gpt.layers)
    ]
    params = (
        weights(gpt.vocabulary, width),
        weights(gpt.context, width),
        blocks,
        scale_and_shift(),
    )
    state, jitted = (
        [(params, tree(jnp.zeros_like, params), tree(jnp.zeros_like, params))],
        jax.jit(update, donate_argnums=0),
    )
    turns = itertools.cycle(
        [
            [
                jnp.asarray(rng.integers(gpt.vocabulary, size=(gpt.batch_size, gpt.context)))
                for _ in "xy"
            ]
            for _ in range(BATCHES)
        ]
    )

    def step() -> None:
        state[0] = jitted(state[0], *next(turns))

    return step, lambda: jax.block_until_ready(state[0])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", choices=SEQUENCE_MODELS)
    parser.add_argument("peer", choices=["eager", "compile", "jax"])
    parser.add_argument("--seconds", type=float, default=2.0)
    args = parser.parse_args()
    if args.peer == "jax" and args.model not in GPTS:
        parser.error("JAX runs the GPTs only")
    os.environ["JAX_PLATFORMS"] = "cpu"
    keep_freed_memory()
    if args.peer == "jax":
        step, wait = jax_step(GPTS[args.model])
    else:
        step, wait = torch_step(args.model, args.peer == "compile"), lambda: None
    print(
        json.dumps(
            {"model": args.model, "peer": args.peer, "step_ms": median_ms(step, wait, args.seconds)}
        )
    )


if __name__ == "__main__":
    main()
