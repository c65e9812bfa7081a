"""Splits names at their registered domain, by the public suffix list."""

import functools

import polars as pl

_LONGEST_RULE = 6  # labels
_UNLISTED = ("example", "test", "bit", "bazar")  # stand-ins for real suffixes, and roots outside the DNS


def with_domains(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the registered `domain` of each `query`. It is null under a made-up suffix, and for a suffix itself."""
    # A name's first label is part of no rule that matters, and without it most names are alike.
    parents = rows.select(pl.col("query").str.splitn(".", 2).struct.rename_fields(["first", "parent"])).unnest("query")
    suffixes = _suffixes(parents["parent"].drop_nulls().unique())
    domain = pl.coalesce("domain", pl.when("is_suffix").then(rows["query"]))
    return rows.with_columns(parents.join(suffixes, on="parent", how="left", maintain_order="left").select(domain))


def is_public_suffix(names: pl.Series) -> pl.Series:
    """Of names as they are on the wire."""
    if names.is_empty():
        return names.is_null()
    plain, wildcards, exceptions = _rules()
    foreign = plain.filter(plain.str.contains(r"^\S*[^\x00-\x7f]\S*$"))
    coded = pl.Series([".".join(map(punycode, rule.split("."))) for rule in foreign])
    is_wild = names.str.splitn(".", 2).struct[1].is_in(wildcards.implode()).fill_null(False)
    is_suffix = names.is_in(pl.concat([plain.filter(plain != "").rename(""), coded]).implode())
    return is_suffix | (is_wild & ~names.is_in(exceptions.implode()))


def punycode(label: str) -> str:
    return label if label.isascii() else f"xn--{label.encode('punycode').decode()}"


def last_labels(labels: pl.Expr, count: int | pl.Expr) -> pl.Expr:
    return labels.list.tail(count).list.join(".")


def _suffixes(parents: pl.Series) -> pl.DataFrame:
    """For each name, its own registered domain, or else that it is a public suffix."""
    plain, wildcards, exceptions = (rules.implode() for rules in _rules())
    labels, sizes = pl.col("labels"), range(1, _LONGEST_RULE + 1)
    tails = parents.to_frame().lazy().with_columns(labels=pl.col("parent").str.split("."))
    tails = tails.with_columns(last_labels(labels, size).alias(f"{size}") for size in sizes)
    matches = [
        pl.when(labels.list.len() >= size).then(
            pl.when(pl.col(f"{size}").is_in(wildcards)).then(size + 1).when(pl.col(f"{size}").is_in(plain)).then(size)
        )
        for size in sizes
    ]
    excepted = [pl.when(pl.col(f"{size}").is_in(exceptions)).then(size - 1) for size in sizes]
    tails = tails.with_columns(size=pl.coalesce(*excepted, pl.max_horizontal(matches)))
    domain = pl.when(labels.list.len() > pl.col("size")).then(last_labels(labels, pl.col("size").fill_null(0) + 1))
    return tails.select("parent", domain=domain, is_suffix=labels.list.len() == pl.col("size")).collect()


@functools.cache
def _rules() -> tuple[pl.Series, pl.Series, pl.Series]:
    """Suffixes, the parents of suffixes, and the exceptions to those."""
    from publicsuffixlist import PSLFILE

    rules = pl.read_lines(PSLFILE).to_series()
    rules = rules.filter(~rules.str.starts_with("//")).append(pl.Series(_UNLISTED))
    wildcards, exceptions = (rules.filter(rules.str.starts_with(mark)).str.strip_prefix(mark) for mark in ("*.", "!"))
    return rules, wildcards, exceptions
