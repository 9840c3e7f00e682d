#!/usr/bin/env python3
"""Record what PyTorch computes, in the safetensors files beside this script.

Each case has a namesake in the C++ files here. Its inputs depend on its name alone, and are exact
in float32. PyTorch computes in float64, which judges both of reel's dtypes.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import linalg, nn, optim
from torch.optim import lr_scheduler as lr

FILES: dict[str, dict[str, Any]] = {"ops": {}, "layers": {}, "training": {}}


def store(file: str, case: str, tensors: dict[str, Any]) -> None:
    assert not any(key.startswith(f"{case}/") for key in FILES[file]), f"{case} is repeated"
    for name, tensor in tensors.items():
        tensor = tensor.detach().clone(memory_format=torch.contiguous_format)
        exact = tensor.is_floating_point() and torch.equal(tensor.float().double(), tensor)
        FILES[file][f"{case}/{name}"] = tensor.float() if exact else tensor


@dataclass(frozen=True)
class Input:
    shape: tuple[int, ...]
    low: float = -2
    high: float = 2
    grad: bool = True
    then: Callable[[Any], Any] = torch.clone

    def draw(self, source: random.Random) -> Any:
        values = [source.uniform(self.low, self.high) for _ in range(math.prod(self.shape))]
        tensor = self.then(torch.tensor(values, dtype=torch.float64).reshape(self.shape))
        if not tensor.is_floating_point():
            return tensor
        return tensor.float().double().requires_grad_(self.grad)


def r(*shape: int) -> Input:
    return Input(shape)


def wide(*shape: int) -> Input:
    return Input(shape, -25, 25)


def positive(*shape: int) -> Input:
    return Input(shape, 0.2, 3)


def shares(*shape: int) -> Input:
    return Input(shape, 0.02, 0.98)


def ties(*shape: int) -> Input:
    """Whole numbers: equal elements, and the corners of piecewise functions."""
    return Input(shape, -2, 3, then=torch.floor)


def mask(*shape: int) -> Input:
    return Input(shape, then=lambda x: x > 0)


def indices(bound: int, *shape: int) -> Input:
    return Input(shape, 0, bound, then=torch.Tensor.long)


def definite(*shape: int) -> Input:
    return Input(shape, then=lambda x: x @ x.mT + torch.eye(shape[-1]))


def regular(*shape: int) -> Input:
    return Input(shape, -1, 1, then=lambda x: x + 3 * torch.eye(shape[-1]).roll(1, 0))


def rank_two(*shape: int) -> Input:
    return Input(shape, then=lambda x: (4 * x[:, :2]).round() @ (4 * x[:2]).round())


def const(given: Input) -> Input:
    return replace(given, grad=False)


def op(name: str, function: Callable[..., Any], *inputs: Input) -> None:
    source = random.Random(name)
    operands = [given.draw(source) for given in inputs]
    y = function(*operands)
    tensors = {"y": y} | {str(i): operand for i, operand in enumerate(operands)}
    if y.requires_grad:
        tensors["dy"] = const(r(*y.shape)).draw(source)
        y.backward(tensors["dy"])
        tensors |= {f"{i}.grad": x.grad for i, x in enumerate(operands) if x.requires_grad}
    store("ops", name, tensors)


def eigenvectors(a: Any) -> Any:
    """With reel's choice of signs."""
    vectors = linalg.eigh(a).eigenvectors
    return vectors * vectors.gather(-2, vectors.abs().argmax(-2, keepdim=True)).sign()


def sqrtm(a: Any) -> Any:
    u, values, vh = linalg.svd(a)
    return u * values.sqrt().unsqueeze(-2) @ vh


def lstsq(a: Any, b: Any) -> Any:
    return linalg.lstsq(a, b, driver="gelsd").solution


def dropout_filled_in(x: Any) -> Any:
    """Masks differ, so what was dropped is replaced by what keeping it should give."""
    y = F.dropout(x, 0.2)
    return torch.where(y != 0, y, x * 1.25)


def elementwise() -> None:
    op("add", lambda a, b: a + b, r(2, 1, 3), r(2, 1))
    op("subtract", lambda a, b: a - b, r(3), r(2, 3))
    op("multiply", lambda a, b: a * b, r(3, 1), r(1, 2))
    op("divide", lambda a, b: a / b, r(2, 3), positive(3))
    op("add_number", lambda a: a + 1.5, r(3))
    op("subtract_number", lambda a: a - 1.5, r(3))
    op("multiply_number", lambda a: a * 0.3, r(3))
    op("divide_number", lambda a: a / 0.3, r(3))
    op("number_add", lambda a: 1.5 + a, r(3))
    op("number_subtract", lambda a: 1.5 - a, r(3))
    op("number_multiply", lambda a: 0.3 * a, r(3))
    op("number_divide", lambda a: 0.3 / a, positive(3))
    op("negate", lambda a: -a, r(3))
    op("integer_arithmetic", lambda a, b: a * b - a + 3, indices(99, 2, 3), indices(99, 3))
    op("pow", lambda a, b: a**b, positive(2, 3), r(3))
    op("pow_number", lambda a: a**2.5, positive(5))
    op("pow_whole_number", lambda a: a**3, ties(9))
    op("pow_zero", lambda a: a**0, ties(9))
    op("number_pow", lambda a: 2.5**a, r(5))
    op("maximum", torch.maximum, ties(3, 4), ties(4))
    op("minimum", torch.minimum, ties(3, 4), ties(4))
    op("equal", lambda a, b: a == b, ties(3, 4), ties(4))
    op("equal_number", lambda a: a == 1, ties(12))
    op("number_equal", lambda a: a == 1, ties(12))
    op("not_equal", lambda a, b: a != b, ties(3, 4), ties(4))
    op("not_equal_number", lambda a: a != 1, ties(12))
    op("number_not_equal", lambda a: a != 1, ties(12))
    op("less", lambda a, b: a < b, ties(3, 4), ties(4))
    op("less_number", lambda a: a < 1, ties(12))
    op("number_less", lambda a: a > 1, ties(12))
    op("less_equal", lambda a, b: a <= b, ties(3, 4), ties(4))
    op("less_equal_number", lambda a: a <= 1, ties(12))
    op("number_less_equal", lambda a: a >= 1, ties(12))
    op("greater", lambda a, b: a > b, ties(3, 4), ties(4))
    op("greater_number", lambda a: a > 1, ties(12))
    op("number_greater", lambda a: a < 1, ties(12))
    op("greater_equal", lambda a, b: a >= b, ties(3, 4), ties(4))
    op("greater_equal_number", lambda a: a >= 1, ties(12))
    op("number_greater_equal", lambda a: a <= 1, ties(12))
    op("and", lambda a, b: a & b, mask(3, 4), mask(4))
    op("or", lambda a, b: a | b, mask(3, 4), mask(4))
    op("not", lambda a: ~a, mask(6))
    op("where", torch.where, mask(2, 4), r(4), r(2, 1))
    op("where_else_number", lambda a, b: torch.where(a, b, 0.7), mask(2, 4), r(4))
    op("where_number_else", lambda a, b: torch.where(a, 0.7, b), mask(2, 4), r(4))
    op("exp", torch.exp, r(9))
    op("log", torch.log, positive(9))
    op("sqrt", torch.sqrt, positive(9))
    op("square", torch.square, r(5))
    op("abs", torch.abs, ties(12))
    op("sin", torch.sin, wide(17))
    op("cos", torch.cos, wide(17))
    op("clamp", lambda a: a.clamp(-1, 1), ties(17))
    op("clamp_min", lambda a: a.clamp(0.3), r(9))
    op("relu", F.relu, ties(12))
    op("leaky_relu", F.leaky_relu, ties(12))
    op("leaky_relu_slope", lambda a: F.leaky_relu(a, 0.2), r(9))
    op("sigmoid", torch.sigmoid, r(9))
    op("logsigmoid", F.logsigmoid, wide(17))
    op("tanh", torch.tanh, r(17))
    op("hardtanh", F.hardtanh, ties(17))
    op("hardtanh_bounds", lambda a: F.hardtanh(a, -0.3, 1.2), r(9))
    op("silu", F.silu, r(17))
    op("gelu", F.gelu, Input((17,), -5, 5))
    op("softplus", F.softplus, wide(17))
    op("softplus_options", lambda a: F.softplus(a, 2.5, 3), r(17))


def reductions() -> None:
    op("sum", torch.sum, r(2, 3))
    op("sum_axes", lambda a: a.sum((0, -1), True), r(2, 3, 2))
    op("sum_mask", lambda a: a.sum(1), mask(3, 4))
    op("mean", torch.mean, r(2, 3))
    op("mean_axis", lambda a: a.mean(1), r(2, 3, 2))
    op("logsumexp", lambda a: a.logsumexp((0, 1)), r(2, 3))
    op("logsumexp_axes", lambda a: a.logsumexp((0, 2), True), wide(2, 3, 2))
    op("var", torch.var, r(2, 3))
    op("var_options", lambda a: a.var(0, correction=0, keepdim=True), r(4, 3))
    op("max", torch.amax, ties(3, 4))
    op("max_axes", lambda a: a.amax((0, 2), True), ties(2, 3, 3))
    op("min", torch.amin, r(2, 3))
    op("min_axis", lambda a: a.amin(-1), ties(3, 5))
    op("argmax", torch.argmax, ties(3, 4))
    op("argmax_axis", lambda a: a.argmax(0, True), ties(5, 4))
    op("argmin", torch.argmin, ties(3, 4))
    op("argmin_axis", lambda a: a.argmin(1), ties(2, 5, 2))


def shapes() -> None:
    op("reshape", lambda a: a.reshape(3, -1), r(2, 3, 2))
    op("flatten", lambda a: a.flatten(1), r(2, 3, 2))
    op("flatten_all", lambda a: a.flatten(), r(2, 3))
    op("permute", lambda a: a.permute(2, 0, -2), r(2, 3, 2))
    op("transpose", lambda a: a.transpose(0, -1), r(2, 1, 3))
    op("unsqueeze", lambda a: a.unsqueeze(-2), r(2, 3))
    op("squeeze", lambda a: a.squeeze(1), r(1, 1, 3))
    op("expand", lambda a: a.expand(2, 3, 2), r(3, 1))
    op("slice", lambda a: a[:, 1:-1:2], r(2, 7))
    op("select", lambda a: a[:, -2], r(2, 3, 2))
    op("detach", lambda a: a * a.detach(), r(3))
    op("cast_and_back", lambda a: a.float().double(), r(3))
    op("cast_to_integers", torch.Tensor.long, wide(6))
    op("cast_to_mask", torch.Tensor.bool, ties(9))
    op("cat", lambda a, b, c: torch.cat([a, b, c], -1), r(2, 1), r(2, 3), r(2, 2))
    op("stack", lambda a, b: torch.stack([a, b], 1), r(2, 3), r(2, 3))
    op("index_select", lambda a, b: a.index_select(1, b), r(2, 3, 2), indices(3, 5))
    op("gather", lambda a, b: a.gather(1, b), r(3, 3), indices(3, 2, 5))
    op("gather_rows", lambda a, b: a.gather(0, b), r(3, 2, 2), indices(3, 4, 2, 1))
    op("pad", lambda a: F.pad(a, (1, 2, -1, 1), value=0.3), r(3, 2))
    op("pad_reflect", lambda a: F.pad(a, (2, 1, 0, 1), "reflect"), r(1, 2, 3))
    op("pad_replicate", lambda a: F.pad(a, (3, 1, 1, 0), "replicate"), r(1, 2, 2))
    op("pad_circular", lambda a: F.pad(a, (2, 1), "circular"), r(1, 2, 3))


def linear_algebra() -> None:
    op("matmul", torch.matmul, r(2, 3), r(3, 4))
    op("matmul_batches", torch.matmul, r(2, 1, 2, 3), r(3, 3, 2))
    op("matmul_vector_left", torch.matmul, r(3), r(2, 3, 2))
    op("matmul_vector_right", torch.matmul, r(2, 2, 3), r(3))
    op("matmul_vectors", torch.matmul, r(3), r(3))
    op("dot", torch.dot, r(4), r(4))
    op("outer", torch.outer, r(2), r(3))
    op("norm", linalg.vector_norm, r(2, 3))
    op("norm_axes", lambda a: linalg.vector_norm(a, 2, (0, 2), True), r(2, 3, 2))
    op("trace", torch.trace, r(3, 4))
    op("diagonal", torch.diagonal, r(2, 3, 2))
    op("diagonal_options", lambda a: a.diagonal(-1, 2, 0), r(3, 2, 3))
    op("tril", lambda a: a.tril(-1), r(2, 3, 2))
    op("triu", torch.triu, r(3, 4))
    op("solve", linalg.solve, regular(2, 1, 3, 3), r(2, 3, 2))
    op("solve_vector", linalg.solve, regular(2, 3, 3), r(3))
    op("solve_vectors", linalg.solve, regular(3, 3, 3), r(3, 3))
    op("inverse", linalg.inv, regular(2, 4, 4))
    op("det", linalg.det, regular(2, 4, 4))
    op("logdet", torch.logdet, regular(2, 3, 3))
    op("slogdet", lambda a: linalg.slogdet(a).logabsdet, regular(4, 4))
    op("slogdet_sign", lambda a: linalg.slogdet(a).sign, const(r(6, 2, 2)))
    op("cholesky", linalg.cholesky, definite(2, 4, 4))
    op("eigvalsh", linalg.eigvalsh, const(definite(2, 4, 4)))
    op("eigh_values", lambda a: linalg.eigh(a).eigenvalues, const(definite(4, 4)))
    op("eigh_vectors", eigenvectors, const(definite(2, 4, 4)))
    op("sqrtm", sqrtm, const(definite(2, 4, 4)))
    op("pinv_tall", linalg.pinv, const(r(2, 5, 3)))
    op("pinv_deficient", linalg.pinv, const(rank_two(4, 5)))
    op("lstsq_tall", lstsq, const(r(2, 5, 3)), const(r(2, 5, 2)))
    op("lstsq_wide", lstsq, const(r(2, 4)), const(r(2)))
    op("lstsq_deficient", lstsq, const(rank_two(5, 4)), const(r(5)))


def functional() -> None:
    op("softmax", lambda a: a.softmax(-1), r(2, 4))
    op("softmax_axis", lambda a: a.softmax(1), r(2, 3, 2))
    op("log_softmax", lambda a: a.log_softmax(-1), wide(2, 4))
    op("log_softmax_axis", lambda a: a.log_softmax(0), r(3, 2, 2))
    op("linear", F.linear, r(2, 2, 3), r(2, 3), r(2))
    op("linear_relu", lambda a, b: F.linear(a, b).relu(), r(3, 3), r(2, 3))
    op("linear_sigmoid", lambda a, b, c: F.linear(a, b, c).sigmoid(), r(3), r(2, 3), r(2))
    op("embedding", F.embedding, indices(3, 2, 3), r(4, 2))
    op("conv1d", F.conv1d, r(2, 2, 5), r(3, 2, 3), r(3))
    op("conv1d_options", lambda a, b: F.conv1d(a, b, None, 2, 1, 3, 2), r(1, 4, 8), r(2, 2, 2))
    op("conv1d_relu", lambda a, b: F.conv1d(a, b).relu(), r(1, 2, 6), r(2, 2, 2))
    op("conv2d", F.conv2d, r(2, 2, 3, 4), r(2, 2, 2, 3), r(2))
    op("conv2d_winograd", partial(F.conv2d, padding=1), r(1, 4, 4, 6), r(4, 4, 3, 3))
    op(
        "conv2d_strided",
        lambda a, b: F.conv2d(a, b, None, (2, 3), (1, 2)),
        r(1, 1, 5, 6),
        r(2, 1, 3, 3),
    )
    op("conv2d_dilated", lambda a, b: F.conv2d(a, b, dilation=(2, 3)), r(1, 1, 4, 6), r(2, 1, 2, 2))
    op("conv2d_groups", partial(F.conv2d, groups=2), r(1, 4, 3, 2), r(6, 2, 2, 1))
    op("conv2d_sigmoid", lambda a, b: F.conv2d(a, b).sigmoid(), r(1, 2, 2, 2), r(3, 2, 1, 1))
    op("max_pool1d", lambda a: F.max_pool1d(a, 2), ties(1, 2, 7))
    op("max_pool1d_options", lambda a: F.max_pool1d(a, 3, 2, 1), r(2, 1, 6))
    op("avg_pool1d", lambda a: F.avg_pool1d(a, 2), r(1, 2, 5))
    op("avg_pool1d_options", lambda a: F.avg_pool1d(a, 3, 2, 1), r(2, 1, 6))
    op("max_pool2d", lambda a: F.max_pool2d(a, 2), ties(1, 2, 4, 5))
    op("max_pool2d_options", lambda a: F.max_pool2d(a, (3, 2), (2, 1), (1, 0)), ties(1, 1, 5, 4))
    op("avg_pool2d", lambda a: F.avg_pool2d(a, 2), r(1, 2, 4, 3))
    op("avg_pool2d_options", lambda a: F.avg_pool2d(a, (3, 2), (2, 1), (1, 0)), r(1, 1, 5, 4))
    op("adaptive_avg_pool1d", lambda a: F.adaptive_avg_pool1d(a, 3), r(1, 2, 7))
    op("adaptive_avg_pool2d", lambda a: F.adaptive_avg_pool2d(a, (3, 4)), r(1, 2, 5, 3))
    op("global_avg_pool", lambda a: F.adaptive_avg_pool2d(a, 1).flatten(1), r(2, 2, 2, 3))
    op("global_max_pool", lambda a: F.adaptive_max_pool2d(a, 1).flatten(1), ties(2, 2, 2, 3))
    op(
        "batch_norm",
        lambda a, b, c: F.batch_norm(a, None, None, b, c, True),
        r(3, 2, 2),
        r(2),
        r(2),
    )
    op(
        "batch_norm_evaluating",
        lambda a, b, c, d, e: F.batch_norm(a, d, e, b, c, eps=0.1),
        r(3, 2),
        r(2),
        r(2),
        const(r(2)),
        const(positive(2)),
    )
    op("layer_norm", lambda a, b, c: F.layer_norm(a, [2, 3], b, c), r(2, 2, 3), r(2, 3), r(2, 3))
    op("layer_norm_plain", lambda a: F.layer_norm(a, [4], eps=0.1), r(3, 4))
    op("dropout", dropout_filled_in, r(3, 4))
    op("dropout_evaluating", lambda a: F.dropout(a, 0.5, False), r(4))


def losses() -> None:
    bce, bce_logits = F.binary_cross_entropy, F.binary_cross_entropy_with_logits
    op("mse", F.mse_loss, r(2, 3), r(2, 3))
    op("mse_sum", partial(F.mse_loss, reduction="sum"), r(2, 3), r(2, 3))
    op("mse_none", partial(F.mse_loss, reduction="none"), r(2, 3), r(2, 3))
    op("l1", F.l1_loss, ties(3, 4), ties(3, 4))
    op("l1_sum", partial(F.l1_loss, reduction="sum"), ties(3, 4), ties(3, 4))
    op("l1_none", partial(F.l1_loss, reduction="none"), ties(3, 4), ties(3, 4))
    op("bce", bce, shares(2, 3), const(shares(2, 3)))
    op("bce_saturated", bce, Input((8,), 0, 2, False, torch.floor), const(shares(8)))
    op("bce_weighted", bce, shares(2, 3), const(shares(2, 3)), const(positive(3)))
    op(
        "bce_weighted_sum",
        partial(bce, reduction="sum"),
        shares(2, 3),
        const(shares(2, 3)),
        const(positive(3)),
    )
    op(
        "bce_weighted_none",
        partial(bce, reduction="none"),
        shares(2, 3),
        const(shares(2, 3)),
        const(positive(3)),
    )
    op("bce_logits", bce_logits, wide(2, 3), const(shares(2, 3)))
    op("bce_logits_weighted", bce_logits, r(2, 3), const(shares(2, 3)), const(positive(2, 1)))
    op(
        "bce_logits_weighted_sum",
        partial(bce_logits, reduction="sum"),
        r(2, 3),
        const(shares(2, 3)),
        const(positive(2, 1)),
    )
    op(
        "bce_logits_weighted_none",
        partial(bce_logits, reduction="none"),
        r(2, 3),
        const(shares(2, 3)),
        const(positive(2, 1)),
    )
    op(
        "bce_logits_pos_weight",
        lambda a, b, c: bce_logits(a, b, pos_weight=c),
        r(2, 3),
        const(shares(2, 3)),
        const(positive(3)),
    )
    op(
        "bce_logits_both_weights",
        lambda a, b, c, d: bce_logits(a, b, c, pos_weight=d),
        r(2, 3),
        const(shares(2, 3)),
        const(positive(2, 1)),
        const(positive(3)),
    )
    op("cross_entropy", F.cross_entropy, r(6, 3), indices(3, 6))
    op("cross_entropy_weighted", F.cross_entropy, r(6, 3), indices(3, 6), const(positive(3)))
    op(
        "cross_entropy_smoothed",
        partial(F.cross_entropy, label_smoothing=0.2),
        r(6, 3),
        indices(3, 6),
    )
    op("cross_entropy_ignoring", partial(F.cross_entropy, ignore_index=1), r(6, 3), indices(3, 6))
    op(
        "cross_entropy_all_options",
        partial(F.cross_entropy, ignore_index=1, label_smoothing=0.2),
        r(6, 3),
        indices(3, 6),
        const(positive(3)),
    )
    op(
        "cross_entropy_all_options_sum",
        partial(F.cross_entropy, ignore_index=1, label_smoothing=0.2, reduction="sum"),
        r(6, 3),
        indices(3, 6),
        const(positive(3)),
    )
    op(
        "cross_entropy_all_options_none",
        partial(F.cross_entropy, ignore_index=1, label_smoothing=0.2, reduction="none"),
        r(6, 3),
        indices(3, 6),
        const(positive(3)),
    )
    op(
        "cross_entropy_images",
        F.cross_entropy,
        r(2, 3, 2, 2),
        indices(3, 2, 2, 2),
        const(positive(3)),
    )
    op(
        "cross_entropy_images_none",
        partial(F.cross_entropy, reduction="none"),
        r(2, 3, 2, 2),
        indices(3, 2, 2, 2),
    )
    op("cross_entropy_soft", F.cross_entropy, r(3, 4), const(shares(3, 4)))
    op("cross_entropy_soft_sequences", F.cross_entropy, r(2, 3, 2), const(shares(2, 3, 2)))
    op(
        "cross_entropy_soft_options",
        partial(F.cross_entropy, label_smoothing=0.2),
        r(3, 4),
        const(shares(3, 4)),
        const(positive(4)),
    )
    op(
        "cross_entropy_soft_options_sum",
        partial(F.cross_entropy, label_smoothing=0.2, reduction="sum"),
        r(3, 4),
        const(shares(3, 4)),
        const(positive(4)),
    )
    op(
        "cross_entropy_soft_options_none",
        partial(F.cross_entropy, label_smoothing=0.2, reduction="none"),
        r(3, 4),
        const(shares(3, 4)),
        const(positive(4)),
    )
    op("nll", F.nll_loss, r(6, 3), indices(3, 6))
    op("nll_sequences", F.nll_loss, r(2, 3, 2), indices(3, 2, 2))
    op(
        "nll_options",
        partial(F.nll_loss, ignore_index=1),
        r(6, 3),
        indices(3, 6),
        const(positive(3)),
    )
    op(
        "nll_options_sum",
        partial(F.nll_loss, ignore_index=1, reduction="sum"),
        r(6, 3),
        indices(3, 6),
        const(positive(3)),
    )
    op(
        "nll_options_none",
        partial(F.nll_loss, ignore_index=1, reduction="none"),
        r(6, 3),
        indices(3, 6),
        const(positive(3)),
    )


def load_random_state(module: Any, source: random.Random) -> dict[str, Any]:
    module.double()
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            given = positive(*tensor.shape) if "running_var" in name else r(*tensor.shape)
            tensor.copy_(const(given).draw(source))
    return {f"before.{name}": tensor.clone() for name, tensor in module.state_dict().items()}


def layer(name: str, module: Any, given: Input) -> None:
    """A pass in training mode, forward and backward, and then one in evaluation mode."""
    source = random.Random(name)
    tensors = load_random_state(module, source)
    x = given.draw(source)
    y = module(x)
    dy = const(r(*y.shape)).draw(source)
    y.backward(dy)
    tensors |= {"x": x, "y": y, "dy": dy, "evaluated": module.eval()(x)}
    tensors |= {"x.grad": x.grad} if x.requires_grad else {}
    tensors |= {f"{key}.grad": value.grad for key, value in module.named_parameters()}
    tensors |= {f"after.{key}": value for key, value in module.named_buffers()}
    store("layers", name, tensors)


def then(module: Any, activation: Callable[[Any], Any]) -> Any:
    """Like reel's fused activations, it leaves the parameters' names as they are."""
    module.register_forward_hook(lambda _module, _inputs, y: activation(y))
    return module


def layers() -> None:
    layer("linear", nn.Linear(4, 3), r(2, 4))
    layer("linear_relu_no_bias", then(nn.Linear(4, 3, bias=False), F.relu), r(2, 2, 4))
    layer("conv1d", nn.Conv1d(2, 3, 3), r(2, 2, 5))
    layer("conv1d_options", nn.Conv1d(4, 2, 2, 2, 1, 3, groups=2, bias=False), r(1, 4, 7))
    layer("conv2d", nn.Conv2d(2, 2, 3), r(1, 2, 4, 4))
    conv = nn.Conv2d(2, 4, (2, 3), (2, 1), (0, 2), (1, 2), groups=2, bias=False)
    layer("conv2d_options", then(conv, torch.sigmoid), r(1, 2, 4, 3))
    layer("batch_norm1d", nn.BatchNorm1d(3), r(5, 3))
    layer("batch_norm2d_options", then(nn.BatchNorm2d(2, 0.01, 0.3), F.relu), r(2, 2, 2, 3))
    layer("layer_norm", nn.LayerNorm([2, 3]), r(2, 2, 3))
    layer("layer_norm_no_bias", nn.LayerNorm(4, 0.01, bias=False), r(3, 4))
    layer("layer_norm_not_affine", nn.LayerNorm(4, elementwise_affine=False), r(3, 4))
    layer("dropout_none", nn.Dropout(0), r(2, 3))
    layer("dropout_all", nn.Dropout(1), r(2, 3))
    layer("embedding", nn.Embedding(4, 3), indices(4, 2, 3))
    parts = [nn.Conv2d(1, 2, 3, padding=1, bias=False), nn.BatchNorm2d(2), nn.ReLU()]
    parts += [nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8, 3)]
    layer("sequential", nn.Sequential(*parts), r(2, 1, 4, 4))


STEPS = 10
PLATEAU_SCORES = [5, 4, 4, 4.5, 3.9, 4, 4, 4, 4, 4]


def train(
    name: str,
    make_optimizer: Callable[[Any], Any],
    schedule: Callable[[Any], Any] = lambda optimizer: lr.ConstantLR(optimizer, 1),
    clip: Callable[[Any], object] = lambda _parameters: None,
    passes: int = 1,
    frozen: bool = False,
) -> None:
    """Ten steps of a 3-4-2 network. All cases start from the same weights and data."""
    source = random.Random("training")
    model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2))
    start = load_random_state(model, source)
    x, target = (const(r(STEPS, 4, width)).draw(source) for width in (3, 2))
    if not FILES["training"]:
        scores = torch.tensor(PLATEAU_SCORES, dtype=x.dtype)
        store("training", "start", start | {"x": x, "target": target, "scores": scores})
    model[0].requires_grad_(not frozen)

    optimizer = make_optimizer(model.parameters())
    scheduler = schedule(optimizer)
    rates = []
    for step in range(STEPS):
        rates.append(optimizer.param_groups[0]["lr"])
        for part in zip(x[step].chunk(passes), target[step].chunk(passes), strict=True):
            (F.mse_loss(model(part[0]), part[1]) / passes).backward()
        clip(model.parameters())
        optimizer.step()
        optimizer.zero_grad()
        if isinstance(scheduler, lr.ReduceLROnPlateau):
            scheduler.step(PLATEAU_SCORES[step])
        elif step + 1 < STEPS:
            scheduler.step()
    weights = nn.utils.parameters_to_vector(model.parameters())
    store("training", name, {"weights": weights, "rates": torch.tensor(rates, dtype=weights.dtype)})


def after_warmup(schedule: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Three steps that rise to the base rate, and then the schedule."""
    return lambda o: lr.SequentialLR(o, [lr.LinearLR(o, 1 / 3, 1, 2), schedule(o)], [3])


def training() -> None:
    sgd = partial(optim.SGD, lr=0.1)
    momentum = partial(sgd, momentum=0.9)
    adam = partial(optim.Adam, lr=0.1)
    rmsprop = partial(optim.RMSprop, lr=0.05)
    train("sgd_defaults", optim.SGD)
    train("sgd", sgd)
    train("sgd_momentum", momentum)
    train("sgd_weight_decay", partial(momentum, weight_decay=0.1))
    train("sgd_nesterov", partial(momentum, weight_decay=0.1, nesterov=True))
    train("adam_defaults", optim.Adam)
    train("adam_options", partial(adam, betas=(0.8, 0.95), eps=1e-3, weight_decay=0.1))
    train("adamw_defaults", optim.AdamW)
    train("adamw_options", partial(optim.AdamW, lr=0.1, betas=(0.8, 0.95), weight_decay=0.3))
    train("rmsprop_defaults", optim.RMSprop)
    train("rmsprop_options", partial(rmsprop, alpha=0.9, eps=1e-3, weight_decay=0.1, momentum=0.5))
    train("clip_norm", momentum, clip=partial(nn.utils.clip_grad_norm_, max_norm=2.5))
    train("clip_value", adam, clip=partial(nn.utils.clip_grad_value_, clip_value=0.3))
    train("accumulation", adam, passes=2)
    train("accumulation_clipped", sgd, passes=4, clip=partial(nn.utils.clip_grad_norm_, max_norm=1))
    train("frozen", partial(optim.AdamW, lr=0.1), frozen=True)
    train("warmup", sgd, lambda o: lr.LinearLR(o, 1 / 4, 1, 3))
    train("linear", momentum, lambda o: lr.LinearLR(o, 1, 0.1, 8))
    train("linear_warmup", sgd, after_warmup(lambda o: lr.LinearLR(o, 1, 0, 7)))
    train("cosine", adam, lambda o: lr.CosineAnnealingLR(o, 10, 0.01))
    train("cosine_warmup", sgd, after_warmup(lambda o: lr.CosineAnnealingLR(o, 7)))
    train("step", partial(optim.AdamW, lr=0.1), lambda o: lr.StepLR(o, 3, 0.5))
    train("one_cycle_sgd", momentum, lambda o: lr.OneCycleLR(o, 0.1, 10))
    train("one_cycle_adam", adam, lambda o: lr.OneCycleLR(o, 0.1, 10))
    train("one_cycle_rmsprop", partial(rmsprop, momentum=0.5), lambda o: lr.OneCycleLR(o, 0.05, 10))
    cycle = partial(lr.OneCycleLR, max_lr=0.1, total_steps=12, pct_start=0.45, div_factor=5)
    train("one_cycle_options", momentum, partial(cycle, final_div_factor=10, cycle_momentum=False))
    plateau = partial(lr.ReduceLROnPlateau, factor=0.5, patience=1)
    train("plateau", adam, plateau)
    train("plateau_options", sgd, partial(plateau, threshold=0.1, cooldown=1, min_lr=0.03))
    train("plateau_maximize", sgd, partial(plateau, mode="max"))


def main() -> None:
    torch.set_num_threads(1)
    for add_cases in (elementwise, reductions, shapes, linear_algebra, functional, losses):
        add_cases()
    layers()
    training()
    for file, tensors in FILES.items():
        path = Path(__file__).with_name(f"{file}.safetensors")
        save_file(tensors, path, metadata={"torch": torch.__version__})
        print(f"{path}: {len(tensors)} tensors, {path.stat().st_size} bytes")


if __name__ == "__main__":
    main()
