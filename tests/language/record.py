#!/usr/bin/env python3
"""Record what transformers computes, for pretrained_test.cpp to compare with.

record.py                      makes the tiny random models in models/, and records those
record.py FOLDER hf:NAME...    records real ones in FOLDER, for REEL_TEST_RECORDS
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as pre

HERE = Path(__file__).resolve().parent
TEXTS = [
    "The reel turns, and the thread that it holds is",
    "  two spaces,\ttabs\t\tand lines \n\n\n  end   ",
    "In 2024, 3.14159 was 1,000,000 times 42nd; ½ of ٣٤ is ².",
    "Don't, won't, I'LL, they've: it's 'quoted'!!!\r\n",
    "emoji 🙂👩‍👩‍👧 🇫🇷 and\u00a0odd\u2003spaces\u180e\u200b.",
    "naïve café, Grüße, Привет, 你好，世界, こんにちは, مرحبا, नमस्ते",
    "a<|endoftext|> b <s>c</s> <|im_start|>user\n<|endoftext|",
    "x" * 300 + " " + "=-" * 40 + "\x01\x04\x7f",
    "",
]
SPECIALS = ["<|endoftext|>", "<s>", "</s>"]


def record(source: str, name: str, tokenizer: Any, file: Path) -> None:
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
    tensors = {
        f"tokens.{i}": torch.tensor(tokenizer(text)["input_ids"], dtype=torch.int64)
        for i, text in enumerate(TEXTS)
    }
    prompt = tensors["tokens.0"][None]
    with torch.no_grad():
        tensors["logits"] = model(prompt).logits[0, -4:].clone()
        greedy = model.generate(prompt, do_sample=False, max_new_tokens=24)[0, prompt.shape[1] :]
    tensors["greedy"] = greedy.clone()

    # Ten steps on one batch, without dropout.
    stream = torch.cat([tensors[f"tokens.{i}"] for i in range(len(TEXTS))] * 2)
    batch = tensors["batch"] = stream[: 4 * 65].view(4, 65).clone()
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    losses = []
    for _ in range(10):
        logits = model(batch[:, :-1]).logits
        loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), batch[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    tensors["losses"] = torch.tensor(losses)

    decoded = [tokenizer.decode(tensors[f"tokens.{i}"]) for i in range(len(TEXTS))]
    notes = {"source": source, "texts": json.dumps(TEXTS), "decoded": json.dumps(decoded)}
    save_file(tensors, file, notes | {"transformers": transformers.__version__})


def byte_level(*splits: Any, whole_words: bool = False) -> Any:
    tokenizer = Tokenizer(models.BPE(ignore_merges=whole_words))
    last = pre.ByteLevel(add_prefix_space=False, use_regex=not whole_words)
    tokenizer.pre_tokenizer = pre.Sequence([*splits, last])
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=320, special_tokens=SPECIALS, initial_alphabet=alphabet
    )
    tokenizer.train_from_iterator(TEXTS, trainer)
    return tokenizer


def sentence_piece(by_normalizer: bool) -> Any:
    """Llama 2's kind, in both of its spellings. Rare characters fall back on their bytes."""
    learner = Tokenizer(models.BPE())
    learner.pre_tokenizer = pre.Metaspace()
    learner.train_from_iterator(TEXTS[:2], trainers.BpeTrainer(vocab_size=60))
    learnt = json.loads(learner.to_str())["model"]
    names = [*SPECIALS, *(f"<0x{byte:02X}>" for byte in range(256)), *learnt["vocab"]]
    vocabulary = {name: number for number, name in enumerate(names)}
    merges = [tuple(pair) for pair in learnt["merges"]]
    tokenizer = Tokenizer(models.BPE(vocabulary, merges, byte_fallback=True))
    tokenizer.add_special_tokens(SPECIALS)
    if by_normalizer:
        steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
        tokenizer.normalizer = normalizers.Sequence(steps)
    else:
        tokenizer.pre_tokenizer = pre.Metaspace(prepend_scheme="first", split=False)
    undo = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence([*undo, decoders.Strip(" ", 1, 0)])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", None, [("<s>", 1)])
    return tokenizer


def make_tiny_models() -> None:
    common = {"vocab_size": 320, "initializer_range": 0.3, "bos_token_id": 1, "eos_token_id": 2}
    gpt2 = common | {"n_embd": 8, "n_head": 2, "n_layer": 2, "n_positions": 64}
    llama = common | {"hidden_size": 8, "intermediate_size": 12, "num_hidden_layers": 2}
    llama |= {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 6}
    stretch = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "rope_theta": 500.0}
    stretch |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 64}
    linear = {"rope_type": "linear", "factor": 2.0}
    words = pre.Split(Regex(r"(?i:'ll)| ?\p{L}+|\p{N}{1,3}|\s*[\r\n]+|\s+(?!\S)"), "isolated")
    kinds: dict[str, tuple[Any, Any, Any]] = {
        "gpt2": (transformers.GPT2Config(**gpt2), byte_level(pre.Digits(True)), torch.float32),
        "gpt2-untied": (
            transformers.GPT2Config(
                **gpt2,
                n_inner=10,
                activation_function="relu",
                tie_word_embeddings=False,
                scale_attn_by_inverse_layer_idx=True,
            ),
            sentence_piece(by_normalizer=False),
            torch.float16,
        ),
        "llama2": (
            transformers.LlamaConfig(**llama, rope_parameters=linear, attention_bias=True),
            sentence_piece(by_normalizer=True),
            torch.float16,
        ),
        "llama3": (
            transformers.LlamaConfig(**llama, rope_parameters=stretch, tie_word_embeddings=True),
            byte_level(words, whole_words=True),
            torch.bfloat16,
        ),
    }
    for name, (config, tokenizer, dtype) in kinds.items():
        torch.manual_seed(0)
        folder = HERE / "models" / name
        model = transformers.AutoModelForCausalLM.from_config(config)
        with torch.no_grad():
            for parameter in model.parameters():  # so that no bias or gain has a neutral value
                parameter += 0.2 * torch.randn_like(parameter)
        model.to(dtype).save_pretrained(folder, max_shard_size=6000 if name == "llama3" else 10**6)
        tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
        wrapped = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer)
        record(name, str(folder), wrapped, HERE / "models" / f"{name}.safetensors")


def main() -> None:
    if len(sys.argv) == 1:
        make_tiny_models()
    for number, source in enumerate(sys.argv[2:]):
        name = source.removeprefix("hf:")
        # In transformers 5, AutoTokenizer drops some files' own pre-tokenizer.
        tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(name)
        record(source, name, tokenizer, Path(sys.argv[1]) / f"{number}.safetensors")


if __name__ == "__main__":
    main()
