"""The published data sets, one file for each family, and the one name that each of their columns goes by."""

import re
from collections import Counter
from collections.abc import Sequence

from redshank.sources.tables.published import cic, kdd, netflow, unsw
from redshank.sources.tables.published.description import Published
from redshank.sources.text.delimited import heading_key

PUBLISHED = (kdd.KDD_FLOWS, kdd.NSL_KDD, kdd.KDD_CUP, unsw.UNSW_NB15, cic.CIC_FLOW_METER, netflow.NF_SETS)


def published_with(headings: Sequence[str]) -> Published | None:
    keys = set(map(heading_key, headings))
    return next((each for each in PUBLISHED if each.is_header(keys)), None)


def column_names(headings: Sequence[str]) -> list[str]:
    """A distinct name for each heading: the usual one in a published set, and else the heading as it stands."""
    spellings = published.spellings if (published := published_with(headings)) else {}
    usual = {heading_key(each): name for name, others in spellings.items() for each in (name, *others)}
    names: list[str] = []
    seen = Counter[str]()
    for place, heading in enumerate(headings, 1):
        name = stem = usual.get(heading_key(heading), _plain(heading)) or f"column_{place}"
        while name in names:
            seen[stem] += 1
            name = f"{stem}_{seen[stem] + 1}"
        names.append(name)
    return names


def frame_names(headings: Sequence[str]) -> list[str]:
    """As `column_names`. A set that has no header is told by its width, where Polars or pandas numbered the columns."""
    if all(re.fullmatch(r"(column_)?\d+", heading) for heading in headings):
        for published in PUBLISHED:
            if len(published.bare_columns) == len(headings):
                return list(published.bare_columns)
    return column_names(headings)


def find_column(wanted: str, names: Sequence[str], headings: Sequence[str]) -> str | None:
    """The column with this name or heading. Failing that, letter case, spaces and punctuation are ignored."""
    if wanted in names:
        return wanted
    key, spelt = heading_key(wanted), zip([*names, *headings], [*names, *names], strict=True)
    return next((name for each, name in spelt if each == wanted or (key and heading_key(each) == key)), None)


def _plain(heading: str) -> str:
    """Polars would take `*` and `^...$` for patterns."""
    return heading.strip().lstrip("^*")
