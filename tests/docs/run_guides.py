#!/usr/bin/env python3
"""run_guides.py PREFIX [PAGE...]

Runs the commands of the README and the guides as they stand, each page in an empty folder, with the
reel that is installed in PREFIX. The data is made up and small, training is cut short, and the
schedulers are stand-ins. Those that build and install are left to scripts/check-fresh,
check-container and check-package.
"""

import os
import random
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[2]
PAGES = [
    ROOT / "README.md",
    *sorted(set(ROOT.glob("docs/guides/*.md")) - {ROOT / "docs/guides/install.md"}),
]
BUILDS = re.compile(r"^scripts/(demo|test|build)\b.*", re.MULTILINE)

# Of a repeated flag the last wins. --steps and --epochs exclude each other.
SHORTER = """case " $* " in
  *" --epochs "*) set -- "$@" --time-limit 1s ;;
  *) set -- "$@" --steps 4 ;;
esac
exec "$HOME/.local/bin/${0##*/}" "$@"
"""
SUBMIT = """while [ ! -f "$1" ]; do shift; done
echo "localhost 2" >hosts
SLURM_JOB_ID=1 SLURM_ARRAY_JOB_ID=1 JOB_ID=1 PE_HOSTFILE=hosts THREADS=1 exec bash "$@"
"""
STAND_INS = {
    "reel-train": SHORTER,
    "reel-bag": SHORTER,
    "reel-batch": 'exec "$HOME/.local/bin/reel-batch" "$@" --time-limit 1s\n',
    "sbatch": SUBMIT,
    "qsub": SUBMIT,
    "srun": 'while [ "${1#--}" != "$1" ]; do shift; done\nexec mpiexec -n 2 "$@"\n',
}


def write_table(file: Path, numbers: str, categories: dict[str, list[str]]) -> None:
    rows = [[*numbers.split(), *categories]]
    for _ in range(200):
        rows.append([f"{random.gauss(50, 10):.2f}" for _ in numbers.split()])
        rows[-1] += map(random.choice, categories.values())
    file.write_text("".join(",".join(row) + "\n" for row in rows))


def write_idx(file: Path, shape: list[int], values: int) -> None:
    count = shape[0] * (784 if len(shape) > 1 else 1)
    sizes = b"".join(size.to_bytes(4, "big") for size in shape)
    file.write_bytes(
        bytes([0, 0, 8, len(shape)]) + sizes + bytes(random.choices(range(values), k=count))
    )


def make_data(folder: Path) -> None:
    random.seed(0)
    write_table(
        folder / "penguins.csv", "bill_length_mm body_mass_g", {"species": ["Adelie", "Gentoo"]}
    )
    write_table(
        folder / "housing.csv",
        "longitude latitude housing_median_age total_rooms total_bedrooms population "
        "households median_income median_house_value",
        {"ocean_proximity": ["INLAND", "NEAR BAY"]},
    )
    words = ["ROMEO:\n", "O,", "the", "king", "shall", "speak", "of", "love", "and", "war.\n"]
    (folder / "tinyshakespeare.txt").write_text(" ".join(random.choices(words, k=8000)))

    (folder / "fashion-mnist").mkdir()
    for split, rows in (("train", 1100), ("t10k", 100)):
        write_idx(folder / f"fashion-mnist/{split}-images-idx3-ubyte", [rows, 28, 28], 256)
        write_idx(folder / f"fashion-mnist/{split}-labels-idx1-ubyte", [rows], 10)

    drawing = "set terminal pngcairo size 96,96; unset key\n"
    for number in range(24):
        kind = (
            folder / "photos" / ("train" if number < 18 else "val") / ("ants", "bees")[number % 2]
        )
        kind.mkdir(parents=True, exist_ok=True)
        drawing += f"set output '{kind}/{number}.png'; plot sin({number + 1} * x / 9)\n"
    subprocess.run(["gnuplot"], input=drawing, text=True, check=True, stderr=subprocess.DEVNULL)


def run_page(page: Path, prefix: Path, home: Path) -> None:
    """A block that follows the words "as `NAME`:" is saved under that name."""
    work, stand_ins = home / "work", home / "stand-ins"
    work.mkdir()
    stand_ins.mkdir()
    make_data(work)
    (home / ".local").symlink_to(prefix)
    (work / "scripts").symlink_to(ROOT / "scripts")
    for name, script in STAND_INS.items():
        (stand_ins / name).write_text("#!/bin/sh\n" + script)
        (stand_ins / name).chmod(0o755)

    commands = ""
    blocks = re.findall(r"(?:as `(\S+)`:\n\n)?```(\w*)\n(.*?)```", page.read_text(), re.DOTALL)
    for name, language, text in blocks:
        if name:
            (work / name).write_text(text)
        elif language == "sh":
            commands += BUILDS.sub("", text)
        elif language == "python":
            commands += f"'{ROOT}/.tools/bin/python' <<'END'\n{text}END\n"
    settings = {
        "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
        "HOME": str(home),
        "PATH": f"{stand_ins}:{prefix}/bin:{os.environ['PATH']}",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    }
    run = subprocess.run(
        ["bash", "-euxo", "pipefail", "-c", commands],
        cwd=work,
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if run.returncode != 0:
        sys.exit(f"{run.stdout[-3000:]}\n{page.relative_to(ROOT)}: a command failed")
    print(
        f"{page.relative_to(ROOT)}: {len(re.findall(r'(?m)^[+] ', run.stdout))} commands ran",
        flush=True,
    )


if __name__ == "__main__":
    for each in [Path(name).resolve() for name in sys.argv[2:]] or PAGES:
        with TemporaryDirectory() as scratch:
            run_page(each, Path(sys.argv[1]).resolve(), Path(scratch))
