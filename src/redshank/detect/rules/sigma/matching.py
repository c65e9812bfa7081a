"""Applies many rules to a pane at little more than the cost of a few.

Most rules can match only rows that show some rare value. Rules whose clues are in the same fields form a group, which
one filter guards. Within it each check is made once, and checks on text see each distinct value once.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import polars as pl

from redshank.detect.rules.loading import RuleSet
from redshank.detect.rules.sigma.checks import LOWER, TEXT, as_text, may_have_clue
from redshank.detect.rules.sigma.fields import HTTP, NAMED_FLOWS, Field, Source
from redshank.detect.rules.sigma.formulas import Formula, checks_in, clues_of, expression, merged
from redshank.detect.rules.sigma.parsing import Rule
from redshank.features.flows import with_flow_features
from redshank.schema.protocols import ARP
from redshank.schema.tables import ALERTS, ENDPOINTS, FLOW_DETAILS, Batch, Table, conform
from redshank.schema.wording import counted, listed
from redshank.sources.inputs import Input
from redshank.sources.reading import Reading

_LOGS_OF_REQUESTS = ("Zeek", "Suricata")
_LOT = 100_000


class SigmaRules(RuleSet):
    noun = "Sigma rule"

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules, self.count = rules, len(rules)
        self.titles = {rule.number: f"{rule.title} ({rule.place})" for rule in rules}
        members: dict[tuple[Source, frozenset[Field]], dict[int, Formula]] = {}
        for place, rule in enumerate(rules):
            for source, formula in rule.formulas.items():
                members.setdefault((source, frozenset(clues_of(formula))), {})[place] = formula
        self._groups = [_Group(source, formulas) for (source, _), formulas in members.items()]
        self.tables = tuple(dict.fromkeys(group.source.table for group in self._groups))
        self.needs_details = any(name in FLOW_DETAILS for group in self._groups for name in group.columns)
        self._filled: dict[Table, set[str]] = {}
        self._inputs: Sequence[Input] = ()
        facts = [
            (each.number, each.title, each.origin, each.severity, each.is_informational, each.techniques)
            for each in rules
        ]
        names = "signature_id", "signature", "category", "severity", "is_informational", "techniques"
        self._facts = pl.DataFrame(facts, {name: ALERTS[name] for name in names}, orient="row")

    def feed(self, batches: Iterator[Batch], inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
        self._inputs = inputs
        return batches

    def match(self, table: Table, pane: pl.DataFrame) -> Iterator[pl.DataFrame]:
        groups = [group for group in self._groups if group.source.table == table]
        if table == "flows":
            pane = with_flow_features(pane, {name for group in groups for name in group.columns})
        self._filled.setdefault(table, set()).update(each.name for each in pane if each.null_count() < len(pane))
        rows = pane.select(*ENDPOINTS, time="start" if table == "flows" else "time")
        for found in _in_lots(hits for group in groups for hits in group.match(self._in_scope(pane, group.source))):
            hits = pl.concat(found).sort("row", "rule")
            alerts = rows[hits["row"]].hstack(self._facts[hits["rule"]])
            yield conform(alerts.filter(pl.col("proto").ne_missing(ARP)), ALERTS)

    def caveats(self) -> list[str]:
        blind: dict[str, list[str]] = {}
        for rule in self._rules:
            if all(gaps := [self._lacking(source, formula) for source, formula in rule.formulas.items()]):
                blind.setdefault(gaps[0], []).append(f'"{rule.title}"')
        return [
            f"no {lacking} in this input, which {counted(len(titles), self.noun)} need{'s' * (len(titles) == 1)}: "
            + listed(titles)
            for lacking, titles in blind.items()
        ]

    def _lacking(self, source: Source, formula: Formula) -> str:
        if source.table not in self._filled:
            return source.name + " (from Zeek's http.log or Suricata's EVE log)" * (source == HTTP)
        names = _columns_of(check.field.value for check in checks_in(formula))
        return " or ".join(sorted(names - self._filled[source.table]))

    def _in_scope(self, pane: pl.DataFrame, source: Source) -> pl.LazyFrame:
        rows = pane.lazy().with_row_index("row")
        formats = [each.account.format for each in self._inputs if each.account.format]
        if source == NAMED_FLOWS and formats and all(name.startswith(_LOGS_OF_REQUESTS) for name in formats):
            rows = rows.filter(pl.col("service").ne_missing("http"))  # those are matched as requests
        return rows if source.scope is None else rows.filter(source.scope)


class _Group:
    def __init__(self, source: Source, formulas: Mapping[int, Formula]) -> None:
        self.source, self._formulas = source, formulas
        checks = dict.fromkeys(check for formula in formulas.values() for check in checks_in(formula))
        self._names = {check: str(place) for place, check in enumerate(checks)}
        self._fields = {check.field.name: check.field.value for check in checks}
        self.columns = _columns_of(self._fields.values())
        clues = merged([clues_of(formula) for formula in formulas.values()])
        self._guards = [may_have_clue(of, list(dict.fromkeys(values))) for of, values in clues.items()]
        self._plain = [
            each.test.fill_null(False).alias(name) for each, name in self._names.items() if not each.is_textual
        ]
        self._textual: dict[Field, list[pl.Expr]] = {}
        for check, name in self._names.items():
            if check.is_textual:
                self._textual.setdefault(check.field, []).append(check.test.alias(name))

    def match(self, pane: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        """The `row` and `rule` of each match."""
        pane = pane.select("row", **self._fields)
        rows = (pane.filter(pl.any_horizontal(self._guards)) if self._guards else pane).collect()
        if rows.is_empty():
            return
        passed = [each for each in rows.select(self._plain) if each.any()]
        passed += [each for of, tests in self._textual.items() for each in _on_distinct(of, rows[of.name], tests)]
        columns = {each.name: pl.col(each.name) for each in passed}
        outcomes = pl.DataFrame([rows["row"], *passed])
        verdicts = {
            str(rule): pl.col("row").is_not_null() if verdict is True else verdict
            for rule, formula in self._formulas.items()
            if (verdict := expression(formula, lambda check: columns.get(self._names[check], False))) is not False
        }
        for matches in outcomes.select(**verdicts):
            if matches.any():
                yield rows[["row"]].filter(matches).with_columns(rule=pl.lit(int(matches.name), pl.UInt32))


def _in_lots(found: Iterable[pl.DataFrame]) -> Iterator[list[pl.DataFrame]]:
    """So that memory does not grow with the number of rules that match nearly every row."""
    lot, size = [], 0
    for hits in found:
        lot.append(hits)
        if (size := size + len(hits)) >= _LOT:
            yield lot
            lot, size = [], 0
    if lot:
        yield lot


def _on_distinct(of: Field, values: pl.Series, tests: Sequence[pl.Expr]) -> Iterator[pl.Series]:
    """The outcome on every row, of each test that some row passes."""
    distinct = values.unique().drop_nulls()
    texts = as_text(of, distinct).to_frame(TEXT.meta.output_name())
    outcomes = texts.with_columns(TEXT.str.to_lowercase().alias(LOWER.meta.output_name())).select(tests)
    if passed := [each.name for each in outcomes if each.any()]:
        known = outcomes[passed].with_columns(value=distinct).filter(pl.any_horizontal(passed))
        yield from values.to_frame("value").join(known, "value", "left", maintain_order="left")[passed].fill_null(False)


def _columns_of(values: Iterable[pl.Expr]) -> set[str]:
    return {name for value in values for name in value.meta.root_names()}
