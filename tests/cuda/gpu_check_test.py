"""Runs scripts/gpu-check on packs of stand-in programs, to see that its table tells the truth."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

GPU_CHECK = Path(__file__).resolve().parents[2] / "scripts/gpu_check.py"

START = "echo 'device: cuda:0 (Stand-in)'; echo '[==========] Running 2 tests from 1 test suite.'\n"
PASS = "echo '[       OK ] Kernel.One (0 ms)'\n"
FAIL = "echo '[  FAILED  ] Kernel.Two (0 ms)'; exit 1\n"
FINDING = "echo '========= Invalid __global__ read'; echo '=========     at kernel+0x70'\n"
HANG = "exec sleep 60\n"
TIMINGS = """print('{"reel_ms": 2, "peer_ms": {"eager": 8, "graph": 3, "jax": 4}}')"""
BANDWIDTH = """echo '{"benchmarks": [{"name": "forward/copy/images:2048", "bytes": 5e9},
  {"name": "forward/relu/images:2048", "bytes": 4e9}]}'"""
ENSEMBLE = """case "$*" in *count=1) echo '{"seconds": 2}';; *) echo '{"seconds": 9}';; esac"""


def under(tool: str, commands: str) -> str:
    return f'case "$REEL_LAUNCHER" in *{tool}*) {commands};; esac\n'


class GpuCheck(unittest.TestCase):
    def check(self, tests: str, *flags: str, timings: str = TIMINGS) -> tuple[int, str]:
        with tempfile.TemporaryDirectory() as build:
            pack = Path(build, "gpu-pack")
            for name, text in {
                "pack.json": '{"version": 1, "rehearsal": false}',
                "bin/cuda_tests": "#!/bin/sh\n" + tests,
                "bin/compute-sanitizer": "#!/bin/sh\n",
                "bin/reel-bench": "#!/bin/sh\n" + BANDWIDTH,
                "bin/reel-bag": "#!/bin/sh\n" + ENSEMBLE,
                "bench/compare.py": timings,
            }.items():
                (pack / name).parent.mkdir(parents=True, exist_ok=True)
                (pack / name).write_text(text)
                (pack / name).chmod(0o755)
            result = subprocess.run(
                [sys.executable, GPU_CHECK, "run", "--build", build, *flags],
                env=os.environ | {"PATH": f"{pack / 'bin'}:{os.environ['PATH']}"},
                capture_output=True,
                text=True,
                check=False,
            )
        return result.returncode, result.stdout + result.stderr

    def test_all_is_well(self) -> None:
        status, table = self.check(START + PASS + PASS)
        self.assertEqual(status, 0)
        self.assertRegex(table, r"tests +ok +8 of 8 passed")
        self.assertRegex(table, r"synccheck +ok +2 of 2 tests clean")
        self.assertEqual(len(re.findall(r"1\.50x +2\.000 ms a step on cuda; eager 8", table)), 7)
        self.assertRegex(table, r"elementwise +80% ")
        self.assertRegex(table, r"ensemble +4\.5x ")

    def test_no_gpu(self) -> None:
        status, message = self.check("echo 'no NVIDIA driver is installed'; exit 77")
        self.assertEqual(status, 2)
        self.assertRegex(message, "no usable GPU.*no NVIDIA driver")

    def test_a_failure_does_not_hide_later_checks(self) -> None:
        status, table = self.check(
            START + PASS + f'if [ "$GTEST_SHARD_INDEX" = 2 ]; then {FAIL} fi'
        )
        self.assertEqual(status, 1)
        self.assertRegex(table, r"tests +FAILED .*tests-2\.log")
        self.assertRegex(table, r"chess-mlp +1\.50x")

    def test_findings_count_when_the_time_runs_out(self) -> None:
        tests = START + PASS + under("memcheck", FINDING + HANG) + under("racecheck", HANG) + PASS
        status, table = self.check(tests, "--seconds=3", "--stages=sanitizers")
        self.assertEqual(status, 1)
        self.assertRegex(table, r"memcheck +FAILED")
        self.assertRegex(table, r"racecheck +partial +1 of 2")

    def test_missing_timings_fail(self) -> None:
        status, table = self.check(START, "--stages=steps", timings="raise SystemExit('no JAX')")
        self.assertEqual(status, 1)
        self.assertRegex(table, r"chess-mlp +FAILED +no timing")


if __name__ == "__main__":
    unittest.main()
