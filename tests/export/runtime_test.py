#!/usr/bin/env python3
"""runtime_test.py CASES BIN [--large]: ONNX's checker and ONNX Runtime judge what reel exports.

With --large it takes every named model, and not only the small ones.
"""

import csv
import datetime
import io
import json
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

try:
    import numpy as np
    import onnx
    import onnxruntime
    from safetensors.numpy import load_file
except ImportError:
    sys.exit(77)

CASES, BIN = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
TESTS = Path(__file__).resolve().parents[1]
LARGE = {"alexnet", "vgg11", "chess-mlp", "chess-conv", "gpt2", "gpt-long", "gpt-small"}


class Exported(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.random = np.random.default_rng(0)

    def reel(self, program: str, *flags: object) -> str:
        command = [str(BIN / f"reel-{program}"), *map(str, flags)]
        run = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(run.returncode, 0, run.stderr)
        return run.stdout

    def train(self, *flags: object, program: str = "train") -> Any:
        shutil.rmtree(self.folder / "run", ignore_errors=True)
        self.reel(program, "--out=run", "--no-plots", "--device=cpu", *flags)
        return self.export("run")

    def export(self, model: object) -> Any:
        self.reel("export", model, "-o", "a.onnx", "--overwrite")
        return self.session(self.folder / "a.onnx")

    def session(self, file: Path) -> Any:
        onnx.checker.check_model(file, full_check=True)
        return onnxruntime.InferenceSession(file)

    def predicted(self, data: str, model: object = "run") -> Any:
        header, *rows = csv.reader(io.StringIO(self.reel("predict", model, data, "--device=cpu")))
        first = 0 if header[-1].startswith("prediction") else 1
        return np.array([row[first:] for row in rows], float)

    def assert_close(self, found: Any, expected: Any) -> None:
        self.assertEqual(found.shape, expected.shape)
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)

    def test_ops_and_layer_types(self) -> None:
        subprocess.run([CASES, self.folder], check=True)
        records = sorted(self.folder.glob("*.safetensors"))
        self.assertTrue(records)
        for record in records:
            tensors = load_file(record)
            session = self.session(self.folder / f"{record.name.split('.')[0]}.onnx")
            feed = {port.name: tensors[f"x{i}"] for i, port in enumerate(session.get_inputs())}
            for i, output in enumerate(session.run(None, feed)):
                with self.subTest(record.name, output=i):
                    self.assert_close(output, tensors[f"y{i}"])

    def write_table(self, name: str, rows: int, is_new: bool) -> dict[str, Any]:
        size = self.random.normal(50, 40 if is_new else 9, rows).round(1)
        size[::7] = np.nan
        colours = ["red", "green", "blue", *(["RED", "pink", ""] if is_new else [""])]
        days = self.random.integers(-400, 20_000, rows)
        columns = {
            "size (cm)": size.astype(np.float32),
            "colour": self.random.choice(colours, rows).astype(object),
            "town": np.array([f"t{i}" for i in self.random.integers(20, size=rows)], object),
            "day": days.astype(np.float32),
        }
        dates = [datetime.date(1970, 1, 1) + datetime.timedelta(int(day)) for day in days]
        with (self.folder / name).open("w") as file:
            table = csv.writer(file)
            table.writerow([*columns, "price", "kind"])
            for i, known in enumerate(np.nan_to_num(size)):
                cells = [known or "", columns["colour"][i], columns["town"][i], dates[i]]
                table.writerow([*cells, known * 3 + days[i] % 7 + 0.5, "abc"[int(known) % 3]])
        return columns

    def test_tables_and_ensembles(self) -> None:
        self.write_table("train.csv", 400, is_new=False)
        feed = self.write_table("new.csv", 41, is_new=True)
        kinds = ["--data=train.csv", "--ignore=price", "--epochs=3"]
        prices = ["--data=train.csv", "--ignore=kind", "--target=price", "--epochs=3"]
        for program, flags in [
            ("train", prices),
            ("train", [*kinds, "--model=mlp", "--loss=bce"]),
            ("train", [*kinds, "--model=mlp", "--loss=mse", "--task=classification"]),
            ("bag", [*prices, "-n2"]),
            ("bag", [*kinds, "-n3", "--voting=hard"]),
            ("train", kinds),
        ]:
            with self.subTest(program=program, flags=flags):
                session = self.train(*flags, program=program)
                name = "prediction" if "--target=price" in flags else "probabilities"
                self.assert_close(session.run([name], feed)[0], self.predicted("new.csv"))
        names = session.get_modelmeta().custom_metadata_map["class_names"]
        self.assertEqual(json.loads(names), ["a", "b", "c"])

    def test_arrays_as_the_file_had_them(self) -> None:
        for shape, model in [
            ((9, 10, 3), "cnn"),
            ((9, 10), "mlp"),
            ((6, 4), "lstm"),
            ((5,), "tabular"),
            ((5,), "embedding(256, 4) meanpool linear(1)"),
        ]:
            with self.subTest(model):
                x = self.random.integers(256, size=(30, *shape)).astype(np.float32)
                is_bytes = model in ("cnn", "mlp")
                np.savez(
                    self.folder / "a.npz",
                    x=x.astype(np.uint8) if is_bytes else x,
                    y=np.arange(30) % 2,
                )
                session = self.train("--data=a.npz", "--model", model, "--steps=3")
                found = session.run(None, {"x": x / 255 if is_bytes else x})[0]
                self.assert_close(found, self.predicted("a.npz"))

    def test_named_models(self) -> None:
        names = re.findall(r"^ +([a-z0-9-]+): ", self.reel("train", "--help"), re.MULTILINE)
        self.assertIn("unet", names)
        (self.folder / "a.txt").write_text("the reel turns and turns. " * 1000)
        for name in names:
            if name in LARGE and "--large" not in sys.argv:
                continue
            with self.subTest(name):
                if name.startswith("gpt") or name == "lstm":
                    self.check_language_model(name)
                else:
                    self.check_image_model(name)

    def check_language_model(self, name: str) -> None:
        session = self.train("--data=a.txt", "--model", name, "--steps=3", "--batch-size=2")
        flags = ["--prompt=the r", "--tokens=30", "--temperature=0", "--json", "--device=cpu"]
        text = json.loads(self.reel("generate", "run", *flags))
        tokens = np.array([text["prompt_tokens"] + text["tokens"][:-1]])
        logits = session.run(["logits"], {"x": tokens})[0]
        self.assertEqual(logits[0, 4:].argmax(1).tolist(), text["tokens"])

    def check_image_model(self, name: str) -> None:
        x = self.random.random((7, 3, 67, 70) if name == "alexnet" else (7, 3, 18, 20), np.float32)
        y = (x[:, 0] > 0.5).astype(np.uint8) if name == "unet" else np.arange(7) % 3
        np.savez(self.folder / "a.npz", x=x, y=y)
        session = self.train("--data=a.npz", "--model", name, "--steps=2", "--test-ratio=0")
        found = session.run(["probabilities"], {"x": x})[0]
        if name != "unet":
            return self.assert_close(found, self.predicted("a.npz"))
        self.reel("predict", "run", "a.npz", "-o", "masks.npy", "--device=cpu")
        self.assertGreater((found.argmax(1) == np.load(self.folder / "masks.npy")).mean(), 0.999)

    def test_pretrained_models(self) -> None:
        for record in (TESTS / "language" / "models").glob("*.safetensors"):
            with self.subTest(record.stem):
                tensors = load_file(record)
                session = self.export(record.with_suffix(""))
                logits = session.run(["logits"], {"x": tensors["tokens.0"][None]})[0]
                self.assert_close(logits[0, -4:], tensors["logits"])
        for config in (TESTS / "vision" / "models").glob("*/config.json"):
            with self.subTest(config.parent.name):
                session = self.export(config.parent)
                x = self.random.random((4, *session.get_inputs()[0].shape[1:]), np.float32)
                np.save(self.folder / "x.npy", x)
                found = session.run(None, {"x": x})[0]
                self.assert_close(found, self.predicted("x.npy", config.parent))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
