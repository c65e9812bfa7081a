"""Numbers, times and names as a person would write them."""

from collections.abc import Collection, Sequence
from datetime import datetime
from difflib import get_close_matches


def counted(count: float, noun: str) -> str:
    """`1 port`, `1,000 ports`."""
    plural = noun[:-1] + "ies" if noun.endswith(("ry", "ly")) else noun + ("es" if noun.endswith("s") else "s")
    return f"{count:,.0f} {noun if round(count) == 1 else plural}"


def duration(seconds: float) -> str:
    for limit, size, unit in ((0.9995, 0.001, "ms"), (120, 1, "s"), (7200, 60, "min"), (172_800, 3600, "h")):
        if seconds < limit:
            return f"{_rounded(seconds / size)} {unit}"
    return f"{_rounded(seconds / 86_400)} days"


def volume(amount: float, unit: str = "B") -> str:
    for prefix in ("", "k", "M", "G"):
        if amount < 999.5:
            return f"{_rounded(amount)} {prefix}{unit}"
        amount /= 1000
    return f"{_rounded(amount)} T{unit}"


def quantity(value: float, unit: str = "") -> str:
    if unit == "s":
        return duration(value) if value else "0 s"
    if unit in ("B", "B/s", "bit/s"):
        return volume(value, unit)
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{number}%" if unit == "%" else f"{number} {unit}".strip()


def listed(items: Sequence[object], total: int | None = None, most: int = 3) -> str:
    """`a, b, c and 7 more`."""
    shown = [str(item) for item in items[:most]]
    if rest := (total or len(items)) - len(shown):
        shown.append(f"{rest:,} more")
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def period(start: datetime, end: datetime) -> str:
    if not end.timestamp():
        return "no time recorded"
    last = f"{end:%H:%M:%S}" if end.date() == start.date() else f"{end:%Y-%m-%d %H:%M:%S}"
    return f"{start:%Y-%m-%d %H:%M:%S} to {last} UTC"


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 3]}..."


def printable(text: str) -> str:
    """Spell out line breaks, terminal escapes and other characters that could pass for formatting."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 9.95 else f"{value:.1f}".removesuffix(".0")


def suggestion(wrong: str, choices: Collection[str]) -> str:
    """The end of a sentence about a name that does not exist."""
    close = get_close_matches(wrong, list(choices), n=1)
    return f"; did you mean {close[0]!r}?" if close else f"; choose from {', '.join(choices)}"
