#!/usr/bin/env python3
"""Check reel on a real GPU: the tests, compute-sanitizer, and timings beside PyTorch and JAX.

  gpu-check pack   build, and gather what a bare GPU machine needs in build/gpu-pack
  gpu-check run    on that machine: run the checks and print each row as it comes
  gpu-check        both

Exit status: 0 if nothing failed, 1 if a check failed, 2 if the checks could not start.
"""

import argparse
import signal
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from gpu_pack import ROOT, CannotStart, make_pack, note, unpack
from gpu_runner import Deadline, Row, Runner
from gpu_tests import Tests
from gpu_timings import MODELS, TUNINGS, Timings

SCRIPT = Path(__file__).resolve()
# With their shares of the time. What a stage spares goes to the later ones.
STAGES = {
    "tests": 5,
    "kernels": 1,
    "scaling": 1,
    "tuning": 2,
    "cpu": 3,
    "steps": 10,
    "sanitizers": 3,
}


def archive_logs(logs: Path, archive: Path) -> None:
    unfinished = archive.with_suffix(".part")
    with tarfile.open(unfinished, "w:gz") as file:
        file.add(logs, "gpu-check")
    unfinished.replace(archive)


def run_checks(
    runner: Runner, arguments: argparse.Namespace, deadline: Deadline, archive: Path
) -> bool:
    failed = []

    def show(row: Row) -> None:
        line = f"{row.check:<21}{row.result:<11}{row.detail}"
        print(line, flush=True)
        with (runner.logs / "table.txt").open("a") as table:
            print(line, file=table)
        if row.result == "FAILED":
            failed.append(row.check)

    tests = Tests(runner)
    timings = Timings(runner, arguments.models, arguments.tunings)
    methods = {
        "tests": tests.run,
        "sanitizers": tests.sanitize,
        "steps": timings.steps,
        "kernels": timings.kernels,
        "scaling": timings.scaling,
        "tuning": timings.tuning,
        "cpu": timings.cpu,
    }
    show(Row("device", "rehearsal" if runner.is_rehearsal else "ok", tests.device()))
    shares = {name: share for name, share in STAGES.items() if name in arguments.stages}
    try:
        for name in list(shares):
            total = sum(shares.values())
            for row in methods[name](deadline.share(shares.pop(name) / total)):
                show(row)
            archive_logs(runner.logs, archive)
        show(
            Row("verdict", "FAILED" if failed else "ok", "; ".join([*failed, f"logs in {archive}"]))
        )
    finally:
        archive_logs(runner.logs, archive)
    return not failed


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="gpu-check", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", nargs="?", choices=("pack", "run"))
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument(
        "--logs", type=Path, help="the folder for their archive (default: the pack's parent)"
    )
    parser.add_argument(
        "--architectures", default="80-virtual;90-real", help="to pack (default: %(default)s)"
    )
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES, help="default: all")
    parser.add_argument("--models", nargs="+", default=MODELS, help=f"default: {' '.join(MODELS)}")
    parser.add_argument(
        "--tunings",
        nargs="+",
        default=TUNINGS,
        metavar="NAME=N,...:MODEL",
        help="thresholds to try",
    )
    parser.add_argument(
        "--seconds", type=float, default=570, help="for the whole run (default: 570)"
    )
    parser.add_argument(
        "--rehearse", action="store_true", help="pack the simulated tests, and time on the CPU"
    )
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the logs are archived

    # A pack carries a copy of this script, so it also works away from the repository.
    inside_pack = (SCRIPT.parent / "pack.json").exists()
    pack = SCRIPT.parent if inside_pack else arguments.build.resolve() / "gpu-pack"
    logs = arguments.logs or pack.parent
    try:
        if arguments.step != "run" and not inside_pack:
            make_pack(arguments.build, pack, arguments.architectures, arguments.rehearse)
        if arguments.step == "pack":
            return 0
        deadline = Deadline.after(arguments.seconds)
        with TemporaryDirectory() as folder:
            runner = Runner(Path(folder), is_rehearsal=unpack(pack, Path(folder)))
            runner.logs.mkdir()
            logs.mkdir(parents=True, exist_ok=True)
            return 0 if run_checks(runner, arguments, deadline, logs / "gpu-check.tar.gz") else 1
    except (CannotStart, OSError, subprocess.CalledProcessError) as error:
        note(str(error))
        return 2


if __name__ == "__main__":
    sys.exit(main())
