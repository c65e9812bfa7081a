"""A zip of JSON, NumPy arrays and Arrow frames. The zip's checksums show damage, and nothing in it is a pickle."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

VERSION = 1
_FACTS = "facts.json"


class ArchiveWriter:
    def __init__(self, stream: BinaryIO) -> None:
        self._zip = zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1)

    def __enter__(self) -> "ArchiveWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self._zip.close()

    def array(self, array: np.ndarray) -> str:
        np.save(content := io.BytesIO(), array, allow_pickle=False)
        self._zip.writestr(name := f"{len(self._zip.filelist)}.npy", content.getbuffer())
        return name

    def frame(self, frame: pl.DataFrame) -> str:
        frame.rechunk().write_ipc(content := io.BytesIO(), compression="lz4")
        self._zip.writestr(name := f"{len(self._zip.filelist)}.arrow", content.getbuffer(), zipfile.ZIP_STORED)
        return name

    def facts(self, text: str) -> None:
        """A JSON object."""
        self._zip.writestr(_FACTS, f'{{"version":{VERSION},"facts":{text}}}')


class ArchiveReader:
    def __init__(self, path: Path) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(path.read_bytes()))
        whole = json.loads(self._zip.read(_FACTS))
        if whole["version"] != VERSION:
            raise ValueError(f"it has format version {whole['version']}, and this release reads {VERSION}")
        self.facts: dict[str, Any] = whole["facts"]

    def array(self, name: str) -> np.ndarray:
        array: np.ndarray = np.load(io.BytesIO(self._zip.read(name)), allow_pickle=False)
        return array

    def frame(self, name: str) -> pl.DataFrame:
        return pl.read_ipc(io.BytesIO(self._zip.read(name)))
