#!/usr/bin/env python3
"""Record what timm and transformers compute, for pretrained_test.cpp to compare with.

record_vision.py                      makes the tiny random models in models/, and records those
record_vision.py FOLDER hf:NAME...    records real ones in FOLDER, for REEL_TEST_RECORDS
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import transformers as hf
from PIL import Image
from safetensors.torch import save_file

MODELS = Path(__file__).resolve().parent / "models"


def make_images() -> None:
    """Waves and noise, so that any slip in resizing or cropping shows."""
    rng = np.random.default_rng(0)
    (MODELS / "images").mkdir(parents=True, exist_ok=True)
    for name, (height, width) in {"tall": (61, 38), "wide": (29, 47)}.items():
        y, x, c = np.meshgrid(range(height), range(width), range(3), indexing="ij")
        pixels = 128 + 90 * np.sin(x / (3 + c) + y / 5) + rng.integers(-37, 37, y.shape)
        Image.fromarray(pixels.astype(np.uint8)).save(MODELS / "images" / f"{name}.png")


def randomised(model: Any) -> Any:
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            is_scale = "running_var" in name or tensor.dim() == 1 and name.endswith("weight")
            spread = 0.2 if tensor.dim() < 2 else 1.5 / tensor[0].numel() ** 0.5
            tensor.copy_(
                torch.rand_like(tensor) + 0.5 if is_scale else spread * torch.randn_like(tensor)
            )
    return model


def make_timm(name: str, architecture: str, **arguments: Any) -> None:
    model = randomised(timm.create_model(architecture, num_classes=5, **arguments))
    images = {"input_size": [3, 32, 32], "crop_pct": 0.9, "interpolation": "bicubic"}
    images |= {"mean": [0.4, 0.5, 0.6], "std": [0.2, 0.3, 0.25], "num_classes": 5}
    config = {"architecture": architecture, "num_classes": 5, "model_args": arguments}
    (MODELS / name).mkdir(exist_ok=True)
    (MODELS / name / "config.json").write_text(json.dumps(config | {"pretrained_cfg": images}))
    halves = {k: v.half() if v.is_floating_point() else v for k, v in model.state_dict().items()}
    save_file(halves, MODELS / name / "model.safetensors")


def make_models() -> None:
    torch.manual_seed(0)
    make_timm("resnet", "resnet18", layers=[2, 1, 1, 1], channels=[4, 4, 6, 8])
    make_timm(
        "resnext-d",
        "resnext50d_32x4d",
        layers=[1, 1, 1, 1],
        channels=[2, 2, 4, 4],
        cardinality=2,
        base_width=64,
    )
    sizes = {"hidden_size": 12, "num_hidden_layers": 2, "num_attention_heads": 2, "patch_size": 8}
    cropping = hf.BitImageProcessor(
        size={"shortest_edge": 27}, crop_size={"height": 24, "width": 24}
    )
    vit = hf.ViTConfig(
        **sizes, intermediate_size=20, image_size=24, id2label={0: "a", 1: "b", 2: "a"}
    )
    gated = hf.Dinov2Config(**sizes, image_size=24, use_swiglu_ffn=True, num_labels=3)
    resnet = hf.ResNetConfig(depths=[1, 1], hidden_sizes=[8, 16], num_labels=3)
    for name, model, processor in [
        ("vit", hf.ViTForImageClassification(vit), hf.ViTImageProcessor(size=24)),
        ("dinov2", hf.Dinov2Model(hf.Dinov2Config(**sizes, image_size=56)), cropping),
        ("dinov2-gated", hf.Dinov2ForImageClassification(gated), cropping),
        (
            "hf-resnet",
            hf.ResNetForImageClassification(resnet),
            hf.ConvNextImageProcessor(size={"shortest_edge": 28}),
        ),
    ]:
        randomised(model).half().save_pretrained(MODELS / name)
        processor.save_pretrained(MODELS / name)


def outputs_of(source: str, images: list[Any]) -> Any:
    place = source.removeprefix("hf:") if source.startswith("hf:") else str(MODELS / source)
    if "timm/" in source or source.startswith("resne"):
        model = timm.create_model(
            ("hf-hub:" if source.startswith("hf:") else "local-dir:") + place, pretrained=True
        )
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        return model.eval()(torch.stack([transform(image) for image in images]))
    name = hf.AutoConfig.from_pretrained(place).architectures[0]
    model = getattr(hf, name).from_pretrained(place, dtype=torch.float32).eval()
    processor = hf.AutoImageProcessor.from_pretrained(place, backend="pil")
    result = model(**processor(images, return_tensors="pt"))
    return result.logits if "logits" in result else result.pooler_output


@torch.no_grad()  # type: ignore[untyped-decorator]
def main() -> None:
    folder, sources = MODELS, sys.argv[2:]
    if sources:
        folder = Path(sys.argv[1])
    else:
        make_images()
        make_models()
        sources = [path.parent.name for path in MODELS.glob("*/config.json")]
    images = [Image.open(path) for path in sorted((MODELS / "images").iterdir())]
    for source in sources:
        outputs = {"outputs": outputs_of(source, images).contiguous()}
        save_file(outputs, folder / f"{source.split('/')[-1]}.safetensors", {"source": source})


if __name__ == "__main__":
    main()
