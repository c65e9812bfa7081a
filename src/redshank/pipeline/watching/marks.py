"""Digests by which two processes can tell whether they were set up alike."""

from collections.abc import Collection, Sequence
from dataclasses import fields
from hashlib import sha256
from pathlib import Path
from threading import Event

from redshank.schema.settings import Settings
from redshank.sources.inputs import find_inputs


def mark_of_settings(settings: Settings, but: Collection[str]) -> str:
    chosen = [getattr(settings, each.name) for each in fields(Settings) if each.name not in but]
    return sha256(ascii(chosen).encode()).hexdigest()


def mark_of_files(locations: Sequence[Path]) -> str:
    """Of what the files that would be read hold, wherever they are."""
    files = sorted(each.path for each in find_inputs(locations, Event()) if each.path and each.is_file)
    return sha256(b"".join(sha256(file.read_bytes()).digest() for file in files)).hexdigest()
