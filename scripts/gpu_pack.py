"""Gathers in one folder what gpu-check needs on a bare GPU machine."""

import json
import re
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
FORMAT_VERSION = 2
MOST_BYTES = 64 << 20  # with the work tree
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


def make_pack(build: Path, pack: Path, architectures: str, rehearsal: bool) -> None:
    options = [] if (build / "CMakeCache.txt").exists() else ["-G", "Ninja"]
    if not rehearsal:  # the GPU is elsewhere, and its driver may be too old for the toolkit's PTX
        options.append(f"-DCMAKE_CUDA_ARCHITECTURES={architectures}")
    subprocess.run(["cmake", "-S", ROOT, "-B", build, *options], check=True)
    if not (build / "tests/cuda").is_dir():
        raise CannotStart(f"{build} was configured without the CUDA toolkit or without tests")
    tests = "cuda_plain_tests" if rehearsal else "cuda_tests"
    subprocess.run(["cmake", "--build", build, "--target", tests, *TIMED_PROGRAMS], check=True)

    shutil.rmtree(pack, ignore_errors=True)
    pack.mkdir()
    with TemporaryDirectory() as folder:
        gather(build, tests, Path(folder), rehearsal)
        # The tests hold all of the kernels once more, which only a long window finds.
        output_of(
            "tar",
            "-I",
            "xz -T2 --lzma2=preset=1,dict=128MiB",
            "-cf",
            pack / "programs.tar.xz",
            "-C",
            folder,
            ".",
        )
    for script in (ROOT / "scripts").glob("gpu[-_]*"):
        shutil.copy(script, pack)

    size = size_of(pack.iterdir())
    listing = [
        "git",
        "-C",
        str(ROOT),
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
    ]
    names = output_of(*listing).split("\0") if (ROOT / ".git").exists() else []
    tree = size_of(ROOT / name for name in names)
    sizes = f"{size / 2**20:.1f} MiB, beside a work tree of {tree / 2**20:.1f}"
    if size + tree > MOST_BYTES:
        raise CannotStart(f"{pack} takes {sizes}; the limit for both is {MOST_BYTES >> 20}")
    manifest = {"version": FORMAT_VERSION, "rehearsal": rehearsal}
    (pack / "pack.json").write_text(json.dumps(manifest))  # last, so half a pack is no pack
    note(f"packed {sizes}, in {pack}")


def size_of(files: Iterable[Path]) -> int:
    return sum(file.stat().st_size for file in files if file.is_file())


def gather(build: Path, tests: str, into: Path, rehearsal: bool) -> None:
    for folder in ("bin", "libexec", "lib", "bench", "fixtures"):
        (into / folder).mkdir()
    programs = {"cuda_tests": build / "tests/bin" / tests}
    programs |= {name: build / "bin" / name for name in TIMED_PROGRAMS}
    for name, program in programs.items():
        # The simulator reads its own symbol table.
        strip = "--strip-debug" if rehearsal else "--strip-all"
        output_of("strip", strip, "-o", into / "libexec" / name, program)
        (into / "bin" / name).write_text(WRAPPER)
        (into / "bin" / name).chmod(0o755)
        for library, path in libraries_of(program).items():
            shutil.copy(path, into / "lib" / library)
    for fixture in (ROOT / "tests/pytorch").glob("*.safetensors"):
        shutil.copy(fixture, into / "fixtures")
    for script in (ROOT / "bench").glob("*.py"):
        shutil.copy(script, into / "bench")


def unpack(pack: Path, into: Path) -> bool:
    """Returns whether the pack is for a rehearsal."""
    if not (pack / "pack.json").exists():
        raise CannotStart(f"{pack} holds no pack; make one with 'gpu-check pack'")
    manifest = json.loads((pack / "pack.json").read_text())
    if manifest["version"] != FORMAT_VERSION:
        raise CannotStart(f"{pack} has version {manifest['version']}; use the script in it")
    with tarfile.open(pack / "programs.tar.xz") as programs:
        programs.extractall(into)
    return bool(manifest["rehearsal"])
