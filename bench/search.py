#!/usr/bin/env python3
"""Compare reel's TPE with random search and with Optuna's TPE, on Branin and Hartmann-6.

    search.py [--trials 100] [--seeds 20] [--jobs 1]

Run it with a Python that has Optuna, which keeps its default settings. A cell holds the median
over the seeds of the best value found, and its quartiles. With --jobs N, each trial is chosen
while N - 1 others are still running.
"""

import argparse
import math
import statistics
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import optuna

PROGRAM = Path(__file__).resolve().parent.parent / "build" / "bin" / "reel-bench-search"

# The depth, steepness and centre of each of Hartmann's wells.
WELLS: list[tuple[float, list[float], list[float]]] = [
    (1.0, [10, 3, 17, 3.5, 1.7, 8], [0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886]),
    (1.2, [0.05, 10, 17, 0.1, 8, 14], [0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991]),
    (3.0, [3, 3.5, 1.7, 10, 17, 8], [0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650]),
    (3.2, [17, 8, 0.05, 10, 0.1, 14], [0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381]),
]


def branin(x: list[float]) -> float:
    valley = x[1] - 5.1 / (4 * math.pi**2) * x[0] ** 2 + 5 / math.pi * x[0] - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x[0]) + 10


def hartmann6(x: list[float]) -> float:
    return -sum(
        depth * math.exp(-sum(steepness[i] * (x[i] - centre[i]) ** 2 for i in range(6)))
        for depth, steepness, centre in WELLS
    )


@dataclass(frozen=True)
class Problem:
    function: Callable[[list[float]], float]
    ranges: list[tuple[float, float]]
    minimum: float


PROBLEMS = {
    "branin": Problem(branin, [(-5, 10), (0, 15)], 0.397887),
    "hartmann6": Problem(hartmann6, [(0, 1)] * 6, -3.32237),
}


def reel_bests(name: str, search: str, args: argparse.Namespace) -> list[float]:
    command = [args.program, name, search, str(args.trials), str(args.seeds), str(args.jobs)]
    bests = []
    for line in subprocess.check_output(command, text=True).splitlines():
        best, *point = map(float, line.split())
        if not math.isclose(best, PROBLEMS[name].function(point), rel_tol=1e-9):
            sys.exit(f"search.py: the two sides' {name} functions differ at {point}")
        bests.append(best)
    return bests


def optuna_best(problem: Problem, seed: int, args: argparse.Namespace) -> float:
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    running: deque[tuple[optuna.Trial, float]] = deque()
    for _ in range(args.trials):
        if len(running) == args.jobs:
            study.tell(*running.popleft())
        trial = study.ask()
        point = [trial.suggest_float(f"x{i}", *ends) for i, ends in enumerate(problem.ranges)]
        running.append((trial, problem.function(point)))
    for ended in running:
        study.tell(*ended)
    return float(study.best_value)


def summary(bests: list[float]) -> str:
    low, median, high = statistics.quantiles(bests, n=4, method="inclusive")
    return f"{median:.4f} ({low:.3f} to {high:.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--program", type=Path, default=PROGRAM)
    args = parser.parse_args()
    if args.trials < 1 or args.jobs < 1 or args.seeds < 2:
        parser.error("--trials and --jobs must be at least 1, and --seeds at least 2")
    if not args.program.exists():
        parser.error(f"there is no {args.program}; run scripts/build reel-bench-search")
    optuna.logging.set_verbosity(optuna.logging.WARNING)

    print(f"| function | minimum | random | reel's TPE | Optuna {optuna.__version__}'s TPE |")
    print("|---|---|---|---|---|")
    for name, problem in PROBLEMS.items():
        sides = [reel_bests(name, search, args) for search in ["random", "tpe"]]
        sides.append([optuna_best(problem, seed, args) for seed in range(args.seeds)])
        print(f"| {name} | {problem.minimum:.4f} |", " | ".join(map(summary, sides)), "|")


if __name__ == "__main__":
    main()
