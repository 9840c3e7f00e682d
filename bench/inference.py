#!/usr/bin/env python3
"""Inference in float32 by reel-predict, and by ONNX Runtime on what reel-export writes, in turns.

    inference.py hf:timm/resnet18.a1_in1k --batch-sizes 1 32

Each side is given its best round. reel's time includes folding and packing the weights, and making
the batches; ONNX Runtime's includes none of those.
"""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnxruntime


def runtime_rate(file: Path, x: Any, batch_size: int) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(file, options)
    session.run(None, {"x": x[:batch_size]})
    start = time.perf_counter()
    for first in range(0, len(x), batch_size):
        session.run(None, {"x": x[first : first + batch_size]})
    return len(x) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", help="one for images")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[1, 32])
    parser.add_argument("--images", type=int, default=256)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--bin", type=Path, default=Path(__file__).resolve().parents[1] / "build/bin"
    )
    args = parser.parse_args()

    def reel(program: str, *flags: object) -> Any:
        command = [
            args.bin / program,
            args.model,
            "--json",
            "--quiet",
            "--overwrite",
            *map(str, flags),
        ]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    with TemporaryDirectory() as name:
        folder = Path(name)
        reel("reel-export", "-o", folder / "a.onnx")
        shape = onnxruntime.InferenceSession(folder / "a.onnx").get_inputs()[0].shape[1:]
        x = np.random.default_rng(0).random((args.images, *shape), np.float32)
        np.save(folder / "x.npy", x)
        print("| images a second | reel | ONNX Runtime | ratio |\n|---|---|---|---|")
        for size in args.batch_sizes:
            flags = [
                folder / "x.npy",
                "-o",
                folder / "a.csv",
                "--device=cpu",
                f"--batch-size={size}",
            ]
            own = peer = 0.0
            for _ in range(args.rounds):
                own = max(own, reel("reel-predict", *flags)["examples_per_second"])
                peer = max(peer, runtime_rate(folder / "a.onnx", x, size))
            print(f"| batch {size} | {own:.1f} | {peer:.1f} | {own / peer:.2f} |", flush=True)


if __name__ == "__main__":
    main()
