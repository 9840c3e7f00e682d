"""What torch.nn.functional has: the ops of layers, and losses."""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F

from .inputs import Input, const, indices, positive, r, shares, ties, wide
from .recording import op


def dropout_filled_in(x: Any) -> Any:
    """Masks differ, so what was dropped is replaced by what keeping it should give."""
    y = F.dropout(x, 0.2)
    return torch.where(y != 0, y, x * 1.25)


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
    op(
        "conv_transpose1d",
        lambda a, b, c: F.conv_transpose1d(a, b, c, 2, 1, 1, 2, 2),
        r(2, 2, 3),
        r(2, 2, 3),
        r(4),
    )
    op(
        "conv_transpose2d",
        lambda a, b, c: F.conv_transpose2d(a, b, c, (2, 1), (1, 0)),
        r(1, 2, 3, 2),
        r(2, 3, 3, 2),
        r(3),
    )
    op("nearest", lambda a: F.interpolate(a, (5, 2)), r(1, 2, 3, 5))
    op("linear_1d", lambda a: F.interpolate(a, 7, mode="linear"), r(1, 2, 3))
    op("bilinear", lambda a: F.interpolate(a, (5, 3), mode="bilinear"), r(1, 2, 2, 4))
    op(
        "bilinear_corners",
        lambda a: F.interpolate(a, (5, 3), mode="bilinear", align_corners=True),
        r(1, 1, 2, 4),
    )
    op("bicubic", lambda a: F.interpolate(a, (7, 3), mode="bicubic"), r(1, 1, 3, 7))
    op("max_pool_ceil", lambda a: F.max_pool2d(a, (3, 2), 2, 1, ceil_mode=True), r(1, 1, 6, 5))
    op("avg_pool_ceil", lambda a: F.avg_pool2d(a, (3, 2), 2, 1, ceil_mode=True), r(1, 1, 6, 5))
    op("group_norm", lambda a, b, c: F.group_norm(a, 2, b, c), r(2, 4, 3), r(4), r(4))
    op("instance_norm", F.instance_norm, r(2, 2, 2, 3))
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
