"""One run of Suricata, in a private folder that goes when it does."""

import codecs
import json
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

from redshank.detect.rules.loading import Unusable
from redshank.detect.rules.suricata.configuration import ENGINE_LOG, write_configuration
from redshank.schema.addresses import Network
from redshank.schema.errors import FileError, RedshankError
from redshank.sources.inputs import Input

_OUTPUT = "output.txt"
_REJECTED = re.compile(r'error parsing signature ".*" from file (.*) at line (\d+)', re.DOTALL)
_LOADED = re.compile(r"(\d+) rules successfully loaded")
_LONGEST_REASON = 200


class Log(NamedTuple):
    loaded: int
    rejected: list[Unusable]
    errors: list[str]  # of any other kind


class Suricata(NamedTuple):
    child: "subprocess.Popen[bytes]"
    folder: Path
    names: dict[str, str]  # what the user calls each file of rules

    def log(self) -> Log:
        """Suricata gives its reasons first, and then the rule that they were about."""
        loaded, rejected, errors = 0, [], list[str]()
        for level, message in self._messages():
            if match := _LOADED.search(message):
                loaded = int(match[1])
            elif match := _REJECTED.fullmatch(message):
                reason = re.sub(r' "(alert|drop|pass|reject).*', "", errors[0]) if errors else "it cannot be parsed"
                file = self.names.get(match[1], match[1])
                rejected.append(Unusable(file, int(match[2]), f"Suricata: {reason[:_LONGEST_REASON]}"))
                errors = []
            elif level == "Error":
                errors.append(message)
        return Log(loaded, rejected, errors)

    def failure(self) -> RedshankError:
        said = self.log().errors or (self.folder / _OUTPUT).read_text(errors="replace").splitlines()[-1:]
        return RedshankError(
            f"Suricata failed with status {self.child.returncode}" + "".join(f": {e}" for e in said[:1])
        )

    def _messages(self) -> Iterator[tuple[str, str]]:
        path = self.folder / ENGINE_LOG
        for line in path.read_text(errors="replace").split("\n")[:-1] if path.exists() else ():
            event = json.loads(line)
            yield event["log_level"], event["engine"].get("message", "").strip()


@contextmanager
def running(
    files: Sequence[Input], home: Sequence[Network], options: Sequence[str], packets: IO[bytes] | int
) -> Iterator[Suricata]:
    """`packets` becomes its standard input, so that no name of the user's is among its arguments."""
    program = shutil.which("suricata")
    if not program:
        raise FileError(
            files[0].account.name, "these are Suricata rules, and `suricata` is not installed or not on PATH"
        )
    with TemporaryDirectory(prefix="redshank-") as name:
        folder = Path(name)
        paths = [_plain_file(file, folder / f"{place}.rules") for place, file in enumerate(files)]
        command = [program, "-c", str(write_configuration(folder, paths, home)), "-l", name, "--data-dir", name]
        with (folder / _OUTPUT).open("wb") as output:
            child = subprocess.Popen([*command, *options], stdin=packets, stdout=output, stderr=output, cwd=folder)
        try:
            yield Suricata(
                child, folder, {str(path): file.account.name for path, file in zip(paths, files, strict=True)}
            )
        finally:
            child.kill()
            child.wait()


def _plain_file(file: Input, spare: Path) -> Path:
    """The file itself where Suricata can read it, as rules may name data sets that lie beside it."""
    if file.path and file.is_file and not file.is_compressed and not file.head.startswith(codecs.BOM_UTF8):
        return file.path.absolute()
    spare.write_bytes(b"".join(file.chunks()).removeprefix(codecs.BOM_UTF8))
    return spare
