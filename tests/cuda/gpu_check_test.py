"""Runs scripts/gpu-check on packs of stand-in programs, to see that its table tells the truth."""

import os
import re
import select
import signal
import subprocess
import sys
import tarfile
import tempfile
import unittest
from pathlib import Path

GPU_CHECK = Path(__file__).resolve().parents[2] / "scripts/gpu_check.py"

START = "echo 'device: cuda:0 (Stand-in)'; echo '[==========] Running 2 tests from 1 test suite.'\n"
PASS = "echo '[       OK ] Kernel.One (0 ms)'\n"
FAIL = "echo '[  FAILED  ] Kernel.Two (0 ms)'; exit 1\n"
FINDING = "echo '========= Invalid __global__ read'; echo '=========     at kernel+0x70'\n"
HANG = "exec sleep 60\n"
IN_CUBLAS = FINDING + "echo '=========     Host Frame: in libcublas.so.13'; echo '========='\n"
PEERS = """import json, sys
times = {"eager": 8, "graph": 3, "jax": 4}
for peer in set(sys.argv) & set(times):
    for precision in ("float32", "tf32", "bf16", "default"):
        print(json.dumps({"peer": peer, "precision": precision, "step_ms": times[peer]}))
"""
TRACE = ",".join(
    f'{{"name": "Conv", "cat": "kernel", "dur": {us}}}' for us in [900, 9, *[5, 7] * 4]
)
TRAIN = f"""run=$(dirname "$0")/../run; mkdir -p "$run"
echo '{{"traceEvents": [{TRACE}]}}' >"$run/trace.json"
if [ -n "$REEL_CUDA_TUNING" ]; then echo '{{"step_ms": 1}}'; else echo '{{"step_ms": 2}}'; fi"""
BANDWIDTH = """echo '{"benchmarks": [{"name": "forward/copy/images:2048", "bytes": 5e9},
  {"name": "forward/relu/images:2048", "bytes": 4e9}]}'"""
ENSEMBLE = """case "$*" in *count=1) echo '{"seconds": 2}';; *) echo '{"seconds": 9}';; esac"""


def under(tool: str, commands: str) -> str:
    return f'case "$REEL_LAUNCHER" in *{tool}*) {commands};; esac\n'


class GpuCheck(unittest.TestCase):
    def start(self, tests, *flags, peers=PEERS, train=TRAIN):
        self.build = Path(self.enterContext(tempfile.TemporaryDirectory()))
        files, pack = self.build / "files", self.build / "gpu-pack"
        for name, text in {
            "bin/cuda_tests": "#!/bin/sh\n" + tests,
            "bin/compute-sanitizer": "#!/bin/sh\n",
            "bin/reel-train": "#!/bin/sh\n" + train,
            "bin/reel-bench": "#!/bin/sh\n" + BANDWIDTH,
            "bin/reel-bag": "#!/bin/sh\n" + ENSEMBLE,
            "bench/step_time.py": peers,
        }.items():
            (files / name).parent.mkdir(parents=True, exist_ok=True)
            (files / name).write_text(text)
            (files / name).chmod(0o755)
        pack.mkdir()
        (pack / "pack.json").write_text('{"version": 2, "rehearsal": false}')
        with tarfile.open(pack / "programs.tar.xz", "w:xz") as programs:
            programs.add(files, ".")
        return subprocess.Popen(
            [sys.executable, GPU_CHECK, "run", "--build", self.build, *flags],
            env=os.environ
            | {"PATH": f"{files / 'bin'}:{os.environ['PATH']}", "TMPDIR": str(self.build)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def check(self, *arguments, **programs):
        process = self.start(*arguments, **programs)
        table = process.communicate()[0]
        return process.returncode, table

    def test_all_is_well(self):
        status, table = self.check(START + PASS + PASS, "--models", "alexnet", "vgg11")
        self.assertEqual(status, 0)
        self.assertRegex(table, r"tests +ok +8 of 8 passed")
        self.assertRegex(table, r"synccheck +ok +2 of 2 tests clean")
        self.assertEqual(len(re.findall(r"1\.50x +2\.000 ms a step;.*eager 8.*jax 4", table)), 8)
        self.assertRegex(table, r"vgg11 kernels +12 us +Conv 12")
        self.assertRegex(table, r"alexnet tuned +2\.00x .*wide_tile_blocks=32")
        self.assertRegex(table, r"small-cnn cpu 1 +4\.00x")
        self.assertRegex(table, r"elementwise +80% ")
        self.assertRegex(table, r"ensemble +4\.5x ")
        self.assertRegex(table, r"verdict +ok")
        with tarfile.open(self.build / "gpu-check.tar.gz") as logs:
            self.assertEqual(logs.extractfile("gpu-check/table.txt").read().decode(), table)
        self.assertEqual(len(list((self.build / "gpu-pack").iterdir())), 2)

    def test_no_gpu(self):
        status, message = self.check("echo 'no NVIDIA driver is installed'; exit 77")
        self.assertEqual(status, 2)
        self.assertRegex(message, "no usable GPU.*no NVIDIA driver")

    def test_a_failure_does_not_hide_later_checks(self):
        tests = START + PASS + f'if [ "$GTEST_SHARD_INDEX" = 2 ]; then {FAIL} fi'
        status, table = self.check(tests, "--stages", "tests", "steps", "--models=chess-mlp")
        self.assertEqual(status, 1)
        self.assertRegex(table, r"tests +FAILED .*tests-2\.log")
        self.assertRegex(table, r"chess-mlp tf32 +1\.50x")

    def test_only_reels_findings_count_and_also_when_the_time_runs_out(self):
        tests = START + PASS + under("memcheck", IN_CUBLAS + FINDING + HANG)
        tests += under("racecheck", HANG) + under("initcheck", IN_CUBLAS) + PASS
        status, table = self.check(tests, "--seconds=4", "--stages=sanitizers")
        self.assertEqual(status, 1)
        self.assertRegex(table, r"memcheck +FAILED")
        self.assertRegex(table, r"racecheck +partial +1 of 2")
        self.assertRegex(table, r"initcheck +ok")

    def test_a_failing_peer_leaves_reels_time(self):
        status, table = self.check(
            START, "--stages=steps", "--models=vgg11", peers="raise SystemExit(1)"
        )
        self.assertEqual(status, 0)
        self.assertRegex(table, r"vgg11 bf16 +alone +2\.000 ms")

    def test_a_failing_reel_fails(self):
        status, table = self.check(START, "--stages=steps", "--models=vgg11", train="exit 1")
        self.assertEqual(status, 1)
        self.assertRegex(table, r"vgg11 bf16 +FAILED +no timing")

    def test_no_child_outlives_a_kill(self):
        pipe = Path(self.enterContext(tempfile.TemporaryDirectory()), "pipe")
        os.mkfifo(pipe)
        with (
            self.start(START, "--stages=steps", train=f"sleep 300 >{pipe} & wait") as process,
            pipe.open() as held,
        ):
            process.send_signal(signal.SIGKILL)
            self.assertTrue(select.select([held], [], [], 30)[0])  # it ends with its last writer


if __name__ == "__main__":
    unittest.main()
