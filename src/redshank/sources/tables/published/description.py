"""What has to be known about a published data set to read it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Published:
    """Its columns hold numbers, but for the `categories`, the `labels` and those that are never features."""

    name: str
    is_header: Callable[[set[str]], bool]
    """Given the keys of a line's cells, as `heading_key` makes them."""

    spellings: Mapping[str, Sequence[str]]
    """Each column's one name, and the other headings that it is published under."""

    labels: Sequence[str]  # the one that names the attack comes first
    benign: str
    categories: Sequence[str] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)  # beyond what `roles` tells by name; with the reason
    bare_columns: Sequence[str] = ()  # where it is published without a header
    is_bare_row: Callable[[list[str]], bool] = lambda cells: False
    blank_is_benign: bool = False
