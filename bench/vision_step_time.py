#!/usr/bin/env python3
"""Time one float32 training step of ResNet-18 or a U-Net in PyTorch, on the CPU.

    vision_step_time.py unet compile

Prints one JSON line, with the faster of the two image layouts. The rules are those of step_time.py.
"""

import argparse
import json
from typing import Any

from step_time import Step, keep_freed_memory, median_ms

VISION_MODELS = ["resnet18", "unet"]


def torch_unet() -> Any:
    import torch
    from torch import nn

    def stage(before: int, after: int) -> Any:
        layers = []
        for channels in (before, after):
            layers += [nn.Conv2d(channels, after, 3, padding=1, bias=False)]
            layers += [nn.BatchNorm2d(after), nn.ReLU(inplace=True)]
        return nn.Sequential(*layers)

    class Unet(nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.down = nn.ModuleList(map(stage, (3, 32, 64, 128), (32, 64, 128, 256)))
            self.grow = nn.ModuleList(nn.ConvTranspose2d(2 * n, n, 2, 2) for n in (128, 64, 32))
            self.up = nn.ModuleList(stage(2 * n, n) for n in (128, 64, 32))
            self.head = nn.Conv2d(32, 4, 1)

        def forward(self, x: Any) -> Any:
            skips = [self.down[0](x)]
            for down in self.down[1:]:
                skips.append(down(nn.functional.max_pool2d(skips[-1], 2)))
            x = skips.pop()
            for grow, up in zip(self.grow, self.up, strict=True):
                x = up(torch.cat([skips.pop(), grow(x)], 1))
            return self.head(x)

    return Unet()


def torch_step(name: str, compiled: bool, channels_last: bool) -> Step:
    import torch
    import torchvision

    torch.set_flush_denormal(True)
    layout = torch.channels_last if channels_last else torch.contiguous_format
    if name == "unet":
        network = torch_unet().to(memory_format=layout)
        x, y = torch.randn(8, 3, 128, 128), torch.randint(4, (8, 128, 128))
        optimizer = torch.optim.AdamW(network.parameters(), 3e-4, fused=True)
    else:
        network = torchvision.models.resnet18(num_classes=10).to(memory_format=layout)
        x, y = torch.randn(16, 3, 224, 224), torch.randint(10, (16,))
        optimizer = torch.optim.SGD(network.parameters(), 1e-3, momentum=0.9, fused=True)
    x = x.contiguous(memory_format=layout)

    def loss() -> Any:
        return torch.nn.functional.cross_entropy(network(x), y)

    forward = torch.compile(loss) if compiled else loss

    def step() -> None:
        optimizer.zero_grad()
        forward().backward()
        optimizer.step()

    return step


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", choices=VISION_MODELS)
    parser.add_argument("peer", choices=["eager", "compile"])
    parser.add_argument("--seconds", type=float, default=2.0)
    args = parser.parse_args()
    keep_freed_memory()
    compiled = args.peer == "compile"
    # The compiler chooses its own layout.
    layouts = [True] if compiled else [True, False]
    steps = (torch_step(args.model, compiled, last) for last in layouts)
    times = [median_ms(step, lambda: None, args.seconds) for step in steps]
    print(json.dumps({"model": args.model, "peer": args.peer, "step_ms": min(times)}))


if __name__ == "__main__":
    main()
