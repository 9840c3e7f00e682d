"""Gathers in one folder what gpu-check needs on a bare GPU machine."""

import gzip
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FORMAT_VERSION = 1
MAX_PACK_BYTES = 64 << 20
TIMED_PROGRAMS = ("reel-train", "reel-bag", "reel-bench")

# These belong to the machine that runs the pack: glibc's libraries and CUDA's.
MACHINE_LIBRARY = re.compile(
    r"(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|util|cuda|cudart|cublas|cublasLt))\.so"
)
# Only reel's programs may see the packed libraries: PyTorch needs its own libstdc++ and libgomp.
WRAPPER = """#!/bin/sh
pack=$(dirname "$0")/..
export LD_LIBRARY_PATH="$pack/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export REEL_TEST_FIXTURES="$pack/fixtures"
exec $REEL_LAUNCHER "$pack/libexec/$(basename "$0")" "$@"
"""


class CannotStart(Exception):
    pass


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def note(text: str) -> None:
    print(f"gpu-check: {text}", file=sys.stderr, flush=True)


def libraries_of(program: Path) -> dict[str, str]:
    """The shared libraries to take along: their paths, by name."""
    found = re.findall(r"(\S+) => (/.*) \(0x", output_of("ldd", program))
    return {name: path for name, path in found if not MACHINE_LIBRARY.match(name)}


def make_pack(build: Path, pack: Path, rehearsal: bool) -> None:
    options = [] if (build / "CMakeCache.txt").exists() else ["-G", "Ninja"]
    if not rehearsal:  # the GPU is elsewhere, and its driver may be too old for the toolkit's PTX
        options.append("-DCMAKE_CUDA_ARCHITECTURES=75-virtual;90-real")
    subprocess.run(["cmake", "-S", ROOT, "-B", build, *options], check=True)
    if not (build / "tests/cuda").is_dir():
        raise CannotStart(f"{build} was configured without the CUDA toolkit or without tests")
    tests = "cuda_plain_tests" if rehearsal else "cuda_tests"
    subprocess.run(["cmake", "--build", build, "--target", tests, *TIMED_PROGRAMS], check=True)

    shutil.rmtree(pack, ignore_errors=True)
    for folder in ("bin", "libexec", "lib", "bench", "fixtures"):
        (pack / folder).mkdir(parents=True)
    programs = {"cuda_tests": build / "tests/bin" / tests}
    programs |= {name: build / "bin" / name for name in TIMED_PROGRAMS}
    for name, program in programs.items():
        # The simulator reads its own symbol table.
        strip = "--strip-debug" if rehearsal else "--strip-all"
        stripped = pack / "libexec" / name
        output_of("strip", strip, "-o", stripped, program)
        # The tests hold all of the kernels once more, and would bring the pack near its limit.
        stripped.with_suffix(".gz").write_bytes(gzip.compress(stripped.read_bytes(), 3))
        stripped.unlink()
        (pack / "bin" / name).write_text(WRAPPER)
        (pack / "bin" / name).chmod(0o755)
        for library, path in libraries_of(program).items():
            shutil.copy(path, pack / "lib" / library)
    for fixture in (ROOT / "tests/pytorch").glob("*.safetensors"):
        shutil.copy(fixture, pack / "fixtures")
    for script in (
        "compare.py",
        "step_time.py",
        "plain_networks.py",
        "sequence_networks.py",
        "vision_networks.py",
    ):
        shutil.copy(ROOT / "bench" / script, pack / "bench")
    for script in ("gpu-check", "gpu_check.py", "gpu_pack.py"):
        shutil.copy(ROOT / "scripts" / script, pack)

    size = sum(file.stat().st_size for file in pack.rglob("*") if file.is_file())
    if size > MAX_PACK_BYTES:
        raise CannotStart(f"{pack} takes {size >> 20} MiB; the limit is {MAX_PACK_BYTES >> 20}")
    manifest = {"version": FORMAT_VERSION, "rehearsal": rehearsal}
    (pack / "pack.json").write_text(json.dumps(manifest))  # last, so half a pack is no pack
    note(f"packed {size / 2**20:.1f} MiB in {pack}")


def unpack_programs(pack: Path) -> None:
    for compressed in (pack / "libexec").glob("*.gz"):
        program = compressed.with_suffix("")
        program.write_bytes(gzip.decompress(compressed.read_bytes()))
        program.chmod(0o755)
