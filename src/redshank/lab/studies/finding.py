"""Finds a study's files."""

from pathlib import Path


def nearest(folder: Path, name: str) -> Path | None:
    """The file of this name, or that and `.gz`, which lies least deep in a folder."""
    paths = (path for path in folder.rglob(f"{name}*") if path.name.removesuffix(".gz") == name and path.is_file())
    return min(paths, key=lambda path: (len(path.parts), path), default=None)
