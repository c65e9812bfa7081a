"""Arrays of numbers in a zip, within limits on size. Whatever breaks a rule raises ValueError."""

import io
import math
import re
import zipfile

import numpy as np

from redshank.learn.scorers.scorer import require
from redshank.schema.wording import volume

_LARGEST_TOTAL, _MOST_FILES, _MOST_GRAPHS = 10**9, 4096, 4
_ALWAYS_UNPACKED, _MOST_EXPANSION = 64 * 10**6, 100

# NumPy's own reader evaluates the header, and allocates whatever it declares. This admits only what we write.
_NPY_HEADER = re.compile(
    rb"\x93NUMPY\x01\x00..\{'descr': '(\|[biu]1|<[iu][248]|<f[48])', 'fortran_order': False, "
    rb"'shape': \(((?:\d{1,10},? ?){0,4})\), \} *\n",
    re.DOTALL,
)


class ArrayWriter:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._room = archive, _LARGEST_TOTAL

    def add_array(self, array: np.ndarray) -> str:
        name, content = f"{len(self._archive.filelist)}.npy", io.BytesIO()
        np.save(content, np.asarray(array, array.dtype.newbyteorder("<"), order="C"), allow_pickle=False)
        self.add_file(name, content.getvalue())
        return name

    def add_graph(self, content: bytes) -> str:
        name = f"{len(self._archive.filelist)}.onnx"
        self.add_file(name, content)
        return name

    def add_file(self, name: str, content: bytes, largest: int = _LARGEST_TOTAL) -> None:
        self._room -= len(content)
        require(self._room >= 0 and len(content) <= largest, "it is too large")
        # The entry's date is left at its default, so that the same model gives the same bytes.
        self._archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)


class ArrayReader:
    """Each file can be read once, so that a small manifest cannot multiply a large array."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        entries = archive.infolist()
        require(len(entries) <= _MOST_FILES, "it holds too many files")
        unpacked, packed = sum(each.file_size for each in entries), archive.start_dir
        allowed = min(max(_ALWAYS_UNPACKED, _MOST_EXPANSION * packed), _LARGEST_TOTAL)
        require(unpacked <= allowed, f"it would unpack from {volume(packed)} to {volume(unpacked)}, which is too large")
        self._archive, self._unread = archive, {each.filename: each for each in entries}
        self._graphs = 0

    def file(self, name: str, largest: int = _LARGEST_TOTAL) -> bytes:
        require(name in self._unread, f"{name!r} is missing")
        entry = self._unread.pop(name)
        require(entry.file_size <= largest, f"{name!r} is too large")
        # Only for these two methods does zipfile stop unpacking at the size that it is asked for.
        plain = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) and not entry.flag_bits & 1
        require(plain, f"{name!r} is encrypted, or compressed in an unusual way")
        with self._archive.open(entry) as stream:
            return stream.read(entry.file_size)

    def graph(self, name: str) -> bytes:
        """Their number is limited, since a small graph may need much memory."""
        self._graphs += 1
        require(self._graphs <= _MOST_GRAPHS, "it holds too many graphs")
        return self.file(name)

    def array(self, name: str) -> np.ndarray:
        content = self.file(name)
        header = _NPY_HEADER.match(content[:256])
        if header is None:
            raise ValueError(f"{name!r} is not a plain array of numbers, and pickles are never loaded")
        dtype, shape = np.dtype(header[1].decode()), [int(length) for length in re.findall(rb"\d+", header[2])]
        whole = math.prod(shape) * dtype.itemsize == len(content) - header.end()
        require(whole, f"{name!r} does not have the size that it declares")
        return np.frombuffer(content, dtype, offset=header.end()).reshape(shape).copy()

    def require_all_read(self) -> None:
        for name in self._unread:
            raise ValueError(f"it holds {name!r}, which is no part of a model")
