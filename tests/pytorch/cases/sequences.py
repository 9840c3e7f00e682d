"""The ops and layers of transformers and recurrent networks."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from .inputs import Input, const, indices, mask, r, ties
from .modules import layer
from .recording import op


def rotary(x: Any, cos: Any, sin: Any) -> Any:
    """As complex numbers, with the first half for the real parts."""
    turned = torch.complex(*x.chunk(2, -1)) * torch.complex(cos, sin)
    return torch.cat([turned.real, turned.imag], -1)


def padded_attention(q: Any, k: Any, v: Any, lengths: Any) -> Any:
    return F.scaled_dot_product_attention(q, k, v, torch.arange(4) < lengths.view(-1, 1, 1, 1))


def sequence_ops() -> None:
    op("gelu_tanh", partial(F.gelu, approximate="tanh"), Input((17,), -5, 5))
    op("swiglu", lambda a, b: F.silu(a) * b, r(2, 3), r(2, 3))
    op("masked_fill", lambda a, b: a.masked_fill(b, 0.7), r(2, 5), mask(5))
    op("cumsum", lambda a: a.cumsum(1), r(2, 4, 2))
    op("cumsum_mask", lambda a: a.cumsum(0), mask(5, 2))
    op("sort", lambda a: a.sort(dim=0, descending=True).values, r(5, 2))
    op("sort_indices", lambda a: a.sort(stable=True).indices, const(ties(2, 9)))
    op("topk", lambda a: a.topk(2).values, r(2, 5))
    op("topk_indices", lambda a: a.topk(3, 0, False).indices, const(r(6, 2)))
    op("unflatten", lambda a: a.unflatten(1, (-1, 2)), r(2, 6))
    op("split", lambda a: a.split(2, 1)[2], r(2, 5))
    op("split_sizes", lambda a: a.split([1, 3])[1], r(4, 2))
    op("unbind", lambda a: a.unbind(1)[2], r(2, 3, 2))
    op("flip", lambda a: a.flip(0, 2), r(2, 2, 3))
    op("scatter_add", lambda a, b, c: a.scatter_add(1, b, c), r(2, 3), indices(3, 2, 4), r(2, 4))
    op("scatter_add_integers", lambda a: a.scatter_add(0, a, a), indices(6, 6))
    op("one_hot", partial(F.one_hot, num_classes=4), indices(4, 2, 3))
    op("embedding_padded", partial(F.embedding, padding_idx=-2), indices(3, 2, 6), r(3, 2))
    op("linear_transposed", lambda a, b, c: a @ b + c, r(2, 2, 3), r(3, 4), r(4))
    op("rms_norm", lambda a, b: F.rms_norm(a, [2, 3], b, 0.1), r(2, 2, 3), r(2, 3))
    op("rms_norm_plain", lambda a: F.rms_norm(a, [4]), r(3, 4))
    op("rotary", rotary, r(1, 2, 3, 4), const(r(3, 2)), const(r(3, 2)))

    attention = F.scaled_dot_product_attention
    qkv = r(2, 2, 3, 2), r(2, 2, 4, 2), r(2, 2, 4, 3)
    op("attention", attention, r(2, 3, 2), r(2, 4, 2), r(2, 4, 3))
    grouped = partial(attention, is_causal=True, scale=0.3, enable_gqa=True)
    op("attention_causal_grouped", grouped, r(2, 4, 3, 2), *qkv[1:])
    op("attention_added", attention, *qkv, const(r(2, 3, 4)))
    op("attention_masked", attention, *qkv, mask(2, 1, 3, 4))
    op("attention_padded", padded_attention, *qkv, Input((2,), 1, 4, then=torch.Tensor.long))


def calling(module: Any, call: Callable[[Any, Any], Any]) -> Any:
    """The module, with call(its own forward, x) for its forward."""
    module.forward = partial(call, module.forward)
    return module


def with_state_and_lengths(forward: Any, x: Any, is_lstm: bool) -> Any:
    """x is [3, 4, 2]. Its steps serve as the first state too, and the last state is appended."""
    h = x.transpose(0, 1).contiguous()
    packed = pack_padded_sequence(x, [2, 4, 1], batch_first=True, enforce_sorted=False)
    output, last = forward(packed, (h, -h) if is_lstm else h)
    parts = [pad_packed_sequence(output, batch_first=True)[0], *(last if is_lstm else [last])]
    return torch.cat([part.flatten() for part in parts])


def sequence_layers() -> None:
    future = torch.ones(3, 3, dtype=torch.bool).triu(1)
    heads = partial(nn.MultiheadAttention, 4, 2, batch_first=True)
    layer("rms_norm", nn.RMSNorm([4], 0.01), r(3, 4))
    layer("embedding_padded", nn.Embedding(3, 2, padding_idx=1), indices(3, 2, 6))
    causal = calling(heads(), lambda forward, x: forward(x, x, x, attn_mask=future)[0])
    layer("self_attention", causal, r(2, 3, 4))
    cross = calling(heads(), lambda forward, x: forward(x[:, :2], x, x)[0])
    layer("cross_attention", cross, r(2, 3, 4))

    block = partial(nn.TransformerEncoderLayer, 4, 2, dropout=0, batch_first=True)
    first = block(16, activation="gelu", norm_first=True)
    layer("transformer", calling(first, lambda forward, x: forward(x, future)), r(2, 3, 4))
    layer("transformer_norm_last", block(5, bias=False), r(2, 3, 4))

    for name, kind in {"lstm": nn.LSTM, "gru": nn.GRU}.items():
        plain = kind(2, 3, bias=False, batch_first=True)
        layer(name, calling(plain, lambda forward, x: forward(x)[0]), r(2, 4, 2))
        stacked = kind(2, 2, 2, batch_first=True, bidirectional=True)
        call = partial(with_state_and_lengths, is_lstm=name == "lstm")
        layer(f"{name}_stacked", calling(stacked, call), r(3, 4, 2))
