#!/usr/bin/env python3
"""reel-train beside HistGradientBoosting and CatBoost on public tables, all at their defaults.

    pip install scikit-learn catboost pandas rdata
    bench/tables.py --files FOLDER

Each side reads the same CSV files, a random fifth of which are the test rows. Small tables are
split several times. The score is the accuracy or R²; the time is that of one split, and for reel it
is the whole command's. public_tables.py lists the tables, and the files that FOLDER may hold.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from public_tables import Source, tables
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import accuracy_score, r2_score

ROOT = Path(__file__).resolve().parents[1]
Side = Callable[[Source, Path], float]


def write_splits(table: Any, folder: Path) -> list[Path]:
    """Enough for some 2,000 test rows in all, but at most five."""
    places = [folder / str(seed) for seed in range(min(5, -(-10_000 // len(table))))]
    for seed, place in enumerate(places):
        place.mkdir(parents=True, exist_ok=True)
        shuffled = table.sample(frac=1, random_state=seed)
        shuffled[: len(table) // 5].to_csv(place / "test.csv", index=False)
        shuffled[len(table) // 5 :].to_csv(place / "train.csv", index=False)
    return places


def peer_score(source: Source, split: Path, fit: Callable[[Any, Any], Any]) -> float:
    train, test = (pd.read_csv(split / name) for name in ("train.csv", "test.csv"))
    both = pd.concat([train, test], ignore_index=True)
    y = both.pop(source.target)
    for name in both.columns.difference(both.select_dtypes("number").columns):
        both[name] = both[name].fillna("missing").astype(str).astype("category")
    predicted = fit(both[: len(train)], y[: len(train)]).predict(both[len(train) :])
    measure = r2_score if source.is_regression else accuracy_score
    return float(measure(y[len(train) :], predicted))


def hist_gradient_boosting(source: Source, split: Path) -> float:
    kind = HistGradientBoostingRegressor if source.is_regression else HistGradientBoostingClassifier
    return peer_score(source, split, kind(random_state=0).fit)


def catboost(source: Source, split: Path) -> float:
    kind = CatBoostRegressor if source.is_regression else CatBoostClassifier
    model = kind(verbose=False, allow_writing_files=False)
    return peer_score(
        source,
        split,
        lambda x, y: model.fit(x, y, cat_features=list(x.select_dtypes("category").columns)),
    )


def reel(program: Path) -> Side:
    def score(source: Source, split: Path) -> float:
        task = "regression" if source.is_regression else "classification"
        command = [str(program), "--data", "train.csv", "--test-data", "test.csv", "--task", task]
        command += ["--target", source.target, "--json", "--quiet", "--overwrite", "--out", "run"]
        run = subprocess.run(command, cwd=split, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            raise SystemExit(f"{source.name}: {run.stderr}")
        return float(json.loads(run.stdout)["test_r2" if source.is_regression else "test_accuracy"])

    return score


def measure(side: Side, source: Source, splits: list[Path]) -> tuple[float, float]:
    start = time.perf_counter()
    score = mean(side(source, split) for split in splits)
    return score, (time.perf_counter() - start) / len(splits)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="TABLE", help="default: all")
    parser.add_argument("--files", type=Path, metavar="FOLDER", help="with UCI's tables")
    parser.add_argument("--cache", type=Path, default=ROOT / ".cache" / "tables")
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "bin" / "reel-train")
    parser.add_argument("--no-catboost", action="store_true", help="it takes most of the time")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    sides = {"reel": reel(args.program.resolve()), "HistGradientBoosting": hist_gradient_boosting}
    if not args.no_catboost:
        sides["CatBoost"] = catboost

    print("| table | rows | score |", " | ".join(f"{name} | s" for name in sides), "|")
    print("|---" * (3 + 2 * len(sides)) + "|")
    scores: dict[Source, list[float]] = {}
    for source, table in tables(args.names, args.cache.resolve(), args.files):
        with tempfile.TemporaryDirectory() as folder:
            splits = write_splits(table, Path(folder))
            results = [measure(side, source, splits) for side in sides.values()]
        scores[source] = [score for score, _ in results]
        cells = [source.name + ("" if source.tuned_on else " †"), f"{len(table):,}"]
        cells.append("R²" if source.is_regression else "accuracy")
        cells += [f"{score:.4f} | {seconds:.1f}" for score, seconds in results]
        print("|", " | ".join(cells), "|", flush=True)

    untuned = [row for source, row in scores.items() if not source.tuned_on]
    for name, rows in (("mean", list(scores.values())), ("mean of †", untuned)):
        if rows:
            means = (f"{mean(column):.4f} |" for column in zip(*rows, strict=True))
            print(f"| **{name}** | | |", " | ".join(means), "|")
    worst = min(scores, key=lambda source: scores[source][0] - scores[source][1])
    print(f"\nreel less HistGradientBoosting is lowest on {worst.name}:", end=" ")
    print(f"{scores[worst][0] - scores[worst][1]:+.4f}. † marks tables that reel was not tuned on.")


if __name__ == "__main__":
    main()
