"""Public tables for tables.py: from Debian's R packages, and from a folder of UCI files."""

import lzma
import struct
import subprocess
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import rdata


@dataclass(frozen=True)
class Source:
    """`place` is an R package, or a file's name."""

    name: str
    place: str
    target: str
    is_regression: bool = False
    dropped: tuple[str, ...] = ()  # identifiers, and columns that give the target away
    tuned_on: bool = True


SOURCES = [
    Source("adult", "adult-train.csv.gz", "c14"),
    Source("california", "california-housing.csv.gz", "median_house_value", True),
    Source("letter", "letter-recognition.data.gz", "c0"),
    Source("mammography", "mammography.csv.gz", "c6"),
    Source("optdigits", "optdigits.tra", "c64"),
    Source("penguins", "penguins.csv", "species"),
    Source("titanic", "titanic.csv", "survived", dropped=("name", "ticket", "cabin")),
    Source("wine", "winequality-red.csv", "quality", True),
    Source("BostonHousing", "mlbench", "medv", True),
    Source("DNA", "mlbench", "Class"),
    Source("Glass", "mlbench", "Type"),
    Source("PimaIndiansDiabetes", "mlbench", "diabetes"),
    Source("Satellite", "mlbench", "classes"),
    Source("Vehicle", "mlbench", "Class"),
    Source("spam", "kernlab", "type"),
    Source("ames", "modeldata", "Sale_Price", True),
    Source("concrete", "modeldata", "compressive_strength", True),
    Source("credit_data", "modeldata", "Status"),
    Source("hpc_data", "modeldata", "class"),
    Source("mlc_churn", "modeldata", "churn"),
    Source("CPS1988", "AER", "wage", True),
    Source("Sacramento", "modeldata", "price", True),
    Source("diamonds", "ggplot2", "price", True, tuned_on=False),
    Source("BreastCancer", "mlbench", "Class", dropped=("Id",), tuned_on=False),
    Source("Ionosphere", "mlbench", "Class", tuned_on=False),
    Source("Sonar", "mlbench", "Class", tuned_on=False),
    Source("Soybean", "mlbench", "Class", tuned_on=False),
    Source("ticdata", "kernlab", "CARAVAN", tuned_on=False),
    Source("attrition", "modeldata", "Attrition", tuned_on=False),
    Source("cells", "modeldata", "class", dropped=("case",), tuned_on=False),
    Source("wa_churn", "modeldata", "churn", tuned_on=False),
    Source("HMDA", "AER", "deny", tuned_on=False),
]


def unpack_package(package: str, cache: Path) -> Path:
    """Downloads Debian's package without installing it or R."""
    folder = cache / "usr/lib/R/site-library" / package / "data"
    if not folder.exists():
        name = f"r-cran-{package.lower()}"
        subprocess.run(["apt-get", "download", "-qq", name], cwd=cache, check=True)
        subprocess.run(["dpkg", "--extract", next(cache.glob(f"{name}_*.deb")), cache], check=True)
    return folder


def read_lazy_data(folder: Path, name: str) -> Any:
    """R keeps each object of Rdata.rdb apart, behind its length, where Rdata.rdx says."""
    index = rdata.read_rds(folder / "Rdata.rdx")
    start, length = index["variables"][name]
    packed = (folder / "Rdata.rdb").read_bytes()[start + struct.calcsize("i") : start + length]
    if packed.startswith(b"Z"):
        unpacker = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA2}])
        plain = unpacker.decompress(packed[1:])
    else:
        plain = zlib.decompress(packed)
    return rdata.conversion.convert(rdata.parser.parse_data(plain, extension=".rds"))


def read_file(path: Path, source: Source) -> Any:
    has_header = not source.target[1:].isdigit()
    separator = ";" if source.name == "wine" else ","
    table = pd.read_csv(path, sep=separator, header=0 if has_header else None, na_values="?")
    return table if has_header else table.add_prefix("c")


def tables(names: list[str], cache: Path, files: Path | None) -> Iterator[tuple[Source, Any]]:
    """All that can be had, or those with the names."""
    warnings.filterwarnings("ignore", module="rdata")
    for source in SOURCES:
        if names and source.name not in names:
            continue
        if "." in source.place:
            if files is None or not (files / source.place).exists():
                continue
            table = read_file(files / source.place, source)
        elif (rda := unpack_package(source.place, cache) / f"{source.name}.rda").exists():
            table = rdata.read_rda(rda)[source.name]
        else:
            table = read_lazy_data(rda.parent, source.name)
        table = table.rename(columns=str).drop(columns=list(source.dropped))
        yield source, table.dropna(subset=source.target).reset_index(drop=True)
