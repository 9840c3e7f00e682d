"""Kinds of random input. Their values are exact in float32."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch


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
