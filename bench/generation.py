#!/usr/bin/env python3
"""Greedy generation in float32, by reel-generate and by transformers, in turns.

    generation.py openai-community/gpt2 HuggingFaceTB/SmolLM2-135M-Instruct

Each side is given its best round. The time includes the prompt, but not the loading.
"""

import argparse
import json
import subprocess
import time
from pathlib import Path

import torch
import transformers

PROMPT = "The history of the printing press begins in"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="+", metavar="OWNER/NAME")
    parser.add_argument("--tokens", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--bin", type=Path, default=Path(__file__).resolve().parents[1] / "build" / "bin"
    )
    args = parser.parse_args()

    print("| tokens a second | reel | transformers | ratio |\n|---|---|---|---|")
    for name in args.models:
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
        command = [
            args.bin / "reel-generate",
            f"hf:{name}",
            "--prompt",
            PROMPT,
            "--json",
            "--quiet",
        ]
        command += ["--temperature=0", "--device=cpu", f"--tokens={args.tokens}"]
        ours = theirs = 0.0
        for _ in range(args.rounds):
            result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            ours = max(ours, result["tokens_per_second"])
            prompt, start = torch.tensor([result["prompt_tokens"]]), time.perf_counter()
            with torch.inference_mode():
                whole = model.generate(prompt, do_sample=False, max_new_tokens=args.tokens)
            theirs = max(theirs, (whole.numel() - prompt.numel()) / (time.perf_counter() - start))
            if whole[0, prompt.numel() :].tolist() != result["tokens"]:
                raise SystemExit(f"{name}: the two sides wrote different texts")
        print(f"| `{name}` | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
