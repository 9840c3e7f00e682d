"""ResNet-18 and a U-Net in PyTorch."""

from typing import Any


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


def torch_resnet18() -> Any:
    """As torchvision's, with ten classes."""
    from torch import nn

    def normed(before: int, after: int, size: int = 3, stride: int = 1) -> list[Any]:
        return [
            nn.Conv2d(before, after, size, stride, size // 2, bias=False),
            nn.BatchNorm2d(after),
        ]

    class Block(nn.Module):  # type: ignore[misc]
        def __init__(self, before: int, after: int) -> None:
            super().__init__()
            stride = after // before
            self.body = nn.Sequential(
                *normed(before, after, 3, stride), nn.ReLU(inplace=True), *normed(after, after)
            )
            self.shortcut = nn.Sequential(*(normed(before, after, 1, stride) if stride > 1 else []))

        def forward(self, x: Any) -> Any:
            return (self.body(x) + self.shortcut(x)).relu_()

    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    stem = [*normed(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 10)]
    return nn.Sequential(*stem, *map(Block, widths, widths[1:]), *head)
