#!/usr/bin/env python3
"""Record what PyTorch computes, in the safetensors files beside this script.

Each case in cases/ has a namesake in the C++ files here. Its inputs depend on its name alone.
PyTorch computes in float64, which judges both of reel's dtypes.
"""

from pathlib import Path

import torch
from cases.algebra import linear_algebra
from cases.modules import layers
from cases.network_ops import functional, losses
from cases.optimizers import training
from cases.recording import FILES
from cases.sequences import sequence_layers, sequence_ops
from cases.tensor_ops import elementwise, reductions, shapes
from safetensors.torch import save_file


def main() -> None:
    torch.set_num_threads(1)
    for add_cases in (elementwise, reductions, shapes, linear_algebra, functional, losses):
        add_cases()
    sequence_ops()
    layers()
    sequence_layers()
    training()
    for file, tensors in FILES.items():
        path = Path(__file__).with_name(f"{file}.safetensors")
        save_file(tensors, path, metadata={"torch": torch.__version__})
        print(f"{path}: {len(tensors)} tensors, {path.stat().st_size} bytes")


if __name__ == "__main__":
    main()
