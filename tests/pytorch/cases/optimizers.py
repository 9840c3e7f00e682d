"""Ten steps with each optimizer, schedule and kind of clipping."""

import random
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn, optim
from torch.optim import lr_scheduler as lr

from .inputs import const, r
from .recording import FILES, load_random_state, store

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
