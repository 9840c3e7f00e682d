"""GPTs in PyTorch and JAX, and an LSTM in PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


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


def jax_gpt(gpt: Gpt, product: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    """The parameters, and the logits as a function of them and a batch."""
    import jax
    import jax.numpy as jnp
    import numpy as np

    rng, width = np.random.default_rng(0), gpt.width

    def weights(rows: int, columns: int) -> Any:
        return jnp.asarray(0.02 * rng.standard_normal((rows, columns), dtype=np.float32))

    def linear(p: Any, x: Any) -> Any:
        return product("bti,io->bto", x, p[0]) + p[1]

    def norm(p: Any, x: Any) -> Any:
        return jax.nn.standardize(x, epsilon=1e-5) * p[0] + p[1]

    def logits(params: Any, x: Any) -> Any:
        tokens, places, blocks, last = params
        x, causal = tokens[x] + places, jnp.tri(gpt.context, dtype=bool)
        for first_norm, second_norm, qkv, out, up, down in blocks:
            q, k, v = (
                part.reshape(*x.shape[:2], gpt.heads, -1)
                for part in jnp.split(linear(qkv, norm(first_norm, x)), 3, -1)
            )
            scores = jnp.where(
                causal, product("bqhd,bkhd->bhqk", q, k) * q.shape[-1] ** -0.5, -jnp.inf
            )
            x = x + linear(
                out, product("bhqk,bkhd->bqhd", jax.nn.softmax(scores), v).reshape(x.shape)
            )
            x = x + linear(down, jax.nn.gelu(linear(up, norm(second_norm, x)), gpt.gelu == "tanh"))
        return product("bti,oi->bto", norm(last, x), tokens).reshape(-1, gpt.vocabulary)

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
    return params, logits
