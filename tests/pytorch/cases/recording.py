"""The tensors of each file, and how a case adds its own."""

import random
from collections.abc import Callable
from typing import Any

import torch

from .inputs import Input, const, positive, r

FILES: dict[str, dict[str, Any]] = {"ops": {}, "layers": {}, "training": {}}


def store(file: str, case: str, tensors: dict[str, Any]) -> None:
    assert not any(key.startswith(f"{case}/") for key in FILES[file]), f"{case} is repeated"
    for name, tensor in tensors.items():
        tensor = tensor.detach().clone(memory_format=torch.contiguous_format)
        exact = tensor.is_floating_point() and torch.equal(tensor.float().double(), tensor)
        FILES[file][f"{case}/{name}"] = tensor.float() if exact else tensor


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


def load_random_state(module: Any, source: random.Random) -> dict[str, Any]:
    module.double()
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            given = positive(*tensor.shape) if "running_var" in name else r(*tensor.shape)
            tensor.copy_(const(given).draw(source))
    return {f"before.{name}": tensor.clone() for name, tensor in module.state_dict().items()}
