"""Class names, tidied so that one class has one name, and which of them is the benign one."""

import re

import polars as pl

from redshank.schema.dataset import benign_candidates
from redshank.schema.errors import FileError
from redshank.schema.wording import listed, suggestion
from redshank.sources.text.values import by_distinct

_MOST_CLASSES = 500
_OR_BLANK = ", or give --normal '' if an empty label means benign"
_MISSPELT = {"Backdoors": "Backdoor", "Infilteration": "Infiltration"}
_DASHES = "(\ufffd|\u00ef\u00bf\u00bd|[\u0096\u2013\u2014])+"  # CIC-IDS2017's, after one wrong decoding or two


def tidy_labels(cells: pl.Series) -> pl.Series:
    """Null for an empty one."""

    def tidy(cell: pl.Expr) -> pl.Expr:
        name = (
            cell.str.replace_all(_DASHES, "-")
            .str.normalize("NFKC")
            .str.replace_all(r"[\s\x00]+", " ")
            .str.strip_chars()
            .str.strip_chars_end(".")
        )
        return pl.when(name != "").then(name.str.replace(r"^(-?\d+)[.,]0+$", "$1").replace(_MISSPELT))

    return by_distinct(cells.alias("cell"), label=tidy).to_series().alias(cells.name)


def commonest_first(labels: pl.Series) -> dict[str, int]:
    counts = labels.drop_nulls().alias("name").value_counts().sort("count", "name", descending=[True, False])
    return dict(counts.iter_rows())


def one_spelling(labels: pl.Series) -> pl.Series:
    """Names that differ only in letter case, as between the files of a set, take the commonest form."""
    forms: dict[str, str] = {}
    names = {name: forms.setdefault(name.lower(), name) for name in commonest_first(labels)}
    return labels if len(forms) == len(names) else labels.replace(names)


def benign_class(origin: str, labels: pl.Series, asked: str | None, usual: str | None) -> str:
    """`usual` is the data set's own name for it, which holds even where these rows are all attacks."""
    classes = list(commonest_first(labels))
    if len(classes) > _MOST_CLASSES:
        cause = f"{labels.name!r} has {len(classes):,} different values, too many to be classes"
        raise FileError(origin, f"{cause}; name the label column with --label")
    if asked is not None:
        wanted = str(tidy_labels(pl.Series([asked])).item()).lower()
        if found := [name for name in (*classes, usual) if name and name.lower() == wanted]:
            return found[0]
        raise FileError(origin, f"no row has the class {asked!r}{suggestion(asked, classes[:20])}")
    candidates = benign_candidates(classes)
    if re.search("(?i)benign|(?<!ab)normal|legit", labels.name):  # under such a heading, 0 and false are the attacks
        candidates = [name for name in candidates if str(name).lower() not in ("0", "false", "no")]
    if len(candidates) == 1 or (usual and not candidates and len(classes) == 1):
        return str(candidates[0]) if candidates else str(usual)
    among = listed(candidates or classes, most=8)
    raise FileError(
        origin, f"it is unclear which class in {labels.name!r} is benign; name one of {among} with --normal{_OR_BLANK}"
    )
