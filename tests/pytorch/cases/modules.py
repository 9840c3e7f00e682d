"""Layers with their state, in both modes."""

import random
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn

from .inputs import Input, const, indices, r
from .recording import load_random_state, store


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
