from pathlib import Path

import polars as pl
from publicsuffixlist import PSLFILE, PublicSuffixList

from redshank.detect.domains import with_domains


def domains(*names):
    return with_domains(pl.DataFrame({"query": names}))["domain"].to_list()


def test_agrees_with_the_library_below_every_rule():
    lines = Path(PSLFILE).read_text(encoding="utf-8").splitlines()
    rules = [line.lstrip("!").replace("*", "any") for line in lines if line.isascii() and line[:1] not in "/"]
    names = [f"{labels}.{rule}" for rule in rules for labels in ("www.shop", "a.b.c.shop")]
    assert domains(*names) == list(map(PublicSuffixList(accept_unknown=False).privatesuffix, names))


def test_a_domain_is_its_own_and_a_made_up_suffix_has_none():
    assert domains("shop.co.uk", "me.duckdns.org", "a.b.lan", "wpad", "") == [
        "shop.co.uk",
        "me.duckdns.org",
        *[None] * 3,
    ]
