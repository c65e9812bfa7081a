"""The list of output formats."""

from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from redshank.respond.cef import cef_line
from redshank.respond.ecs import ecs_line
from redshank.respond.eve import eve_line
from redshank.respond.json_lines import json_line
from redshank.respond.ocsf import ocsf_line
from redshank.respond.text_output import text_output
from redshank.schema.findings import Incident

LINE_FORMATS = {"json": json_line, "eve": eve_line, "ecs": ecs_line, "ocsf": ocsf_line, "cef": cef_line}


def write_incidents(incidents: Sequence[Incident], format_name: str, path: Path | None) -> None:
    """To a file, or for no path to standard output."""
    with text_output(path) as stream:
        _write(incidents, format_name, stream)


def news(incident: Incident, format_name: str, has_grown: bool, is_terminal: bool) -> str:
    """One incident, as a running watch tells it."""
    if format_name == "text":
        from redshank.respond.terminal import news_text

        return news_text(incident, has_grown, is_terminal)
    return f"{LINE_FORMATS[format_name](incident)}\n"


def _write(incidents: Sequence[Incident], format_name: str, stream: TextIO) -> None:
    if format_name == "text":
        from redshank.respond.terminal import print_incidents

        print_incidents(incidents, stream)
    else:
        stream.writelines(f"{LINE_FORMATS[format_name](incident)}\n" for incident in incidents)
