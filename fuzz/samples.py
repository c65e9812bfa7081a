"""Files of other tools' making, as further seeds where REDSHANK_DATA names the folder of reference data."""

import gzip
import os
from collections.abc import Iterator
from pathlib import Path


def reference_files(*patterns: str) -> Iterator[bytes]:
    if folder := os.environ.get("REDSHANK_DATA"):
        for path in sorted(path for pattern in patterns for path in Path(folder, "formats").glob(pattern)):
            yield gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
