"""The list of output formats."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from redshank.respond.cef import cef_line
from redshank.respond.ecs import ecs_line
from redshank.respond.eve import eve_line
from redshank.respond.json_lines import json_line
from redshank.respond.ocsf import ocsf_line
from redshank.schema.errors import FileError
from redshank.schema.files import replacing
from redshank.schema.findings import Incident

_STANDARD_OUTPUT = 1
_LINE_FORMATS = {"json": json_line, "eve": eve_line, "ecs": ecs_line, "ocsf": ocsf_line, "cef": cef_line}


def write_incidents(incidents: Sequence[Incident], format_name: str, path: Path | None) -> None:
    """To a file, or for no path to standard output."""
    if path is None or path == Path("-"):
        _print(incidents, format_name)
        return
    with replacing(path) as stream, io.TextIOWrapper(stream, encoding="utf-8") as text:
        _write(incidents, format_name, text)


def _print(incidents: Sequence[Incident], format_name: str) -> None:
    try:
        with open(_STANDARD_OUTPUT, "w", errors="backslashreplace", closefd=False) as stream:
            _write(incidents, format_name, stream)
    except BrokenPipeError:
        pass  # the reader, such as `head`, has all that it wants
    except OSError as error:
        raise FileError("standard output", error.strerror or str(error)) from None


def _write(incidents: Sequence[Incident], format_name: str, stream: TextIO) -> None:
    if format_name == "text":
        from redshank.respond.terminal import print_incidents

        print_incidents(incidents, stream)
    else:
        stream.writelines(f"{_LINE_FORMATS[format_name](incident)}\n" for incident in incidents)
