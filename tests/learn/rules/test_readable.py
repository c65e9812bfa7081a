"""The rules as a person reads them, applied row by row with none of the model's code, give the model's verdicts."""

import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redshank.learn.model_file import load_model, save_model
from redshank.learn.registry import make_detector
from redshank.learn.rules.cuts import short_decimal
from redshank.learn.scorers.rules import Among, Between
from redshank.pipeline.rulebooks import rulebook_of
from redshank.respond.rules.text import text_lines
from redshank.schema.errors import DataError, FileError
from redshank.schema.rulebook import Network, Pattern, Range
from tests.support.connections import connections
from tests.support.printed_rules import text_verdicts

QUICK = {"population": 60, "generations": 50}


def verdicts(book, frame):
    return text_verdicts("\n".join(text_lines(book)), frame.fill_nan(None).to_dicts())


def gappy(count, seed):
    """A missing rate marks most scans, and a missing service some floods."""
    frame, labels = connections(count, seed)
    chance = np.random.default_rng(seed).random(count)
    return frame.with_columns(
        bytes=pl.col("bytes").shuffle(seed),
        rate=pl.when(~pl.Series((labels == "scan") & (chance < 0.9))).then("rate"),
        service=pl.when(~pl.Series((labels == "dos") & (chance < 0.7))).then("service"),
    ).drop("errors"), labels


@pytest.mark.parametrize("name", ["de-rules", "ga-rules"])
@pytest.mark.parametrize("rate", [None, 0.002])
def test_the_rules_give_the_verdicts_even_at_their_bounds(name, rate, tmp_path):
    save_model(make_detector(name, false_alarm_rate=rate, **QUICK).fit(*gappy(3000, 0)).model_, tmp_path / "model")
    model, fresh = load_model(tmp_path / "model"), gappy(150, 1)[0]
    book = rulebook_of(model)
    ranges = [each for rule in book.rules for each in rule.conditions if isinstance(each, Range)]
    bounds = {(each.column, bound) for each in ranges for bound in each.limits().values()}
    cells = [(column, value) for column, bound in bounds for value in (bound, math.nextafter(bound, -math.inf))]
    cells += [("service", "unseen"), ("service", None), ("bytes", None), ("rate", math.nan), ("rate", math.inf)]
    odd = pl.concat(fresh.with_columns(pl.lit(value, fresh.schema[key]).alias(key)) for key, value in cells)
    assert bounds
    assert any(each.or_missing for each in ranges)
    assert all(len(repr(bound)) <= 7 for _, bound in bounds)
    assert verdicts(book, odd) == model.score(odd)["predicted"].to_list()


def test_wildcards_are_networks_and_port_patterns():
    random = np.random.default_rng(0)
    third, fourth, port = random.integers(0, [4, 256, 4], (3000, 3)).T
    frame = pl.DataFrame(
        {
            "src_ip": [f"10.0.{net}.{host}" for net, host in zip(third, fourth, strict=True)],
            "dst_ip": random.choice(["192.0.2.1", "2001:db8::1", None], 3000).tolist(),
            "src_port": random.integers(1024, 65536, 3000),
            "dst_port": np.array([22, 53, 80, 443])[port],
            "protocol": random.choice(["tcp", "udp"], 3000),
        }
    )
    labels = np.where((third == 3) & (port == 0), "guessing", "normal")
    model = make_detector("ga-rules", **QUICK).fit(frame, labels).model_
    assert len(model.encoder.columns) == 5
    assert sum(each.places for each in model.encoder.digits) + len(model.encoder.categories) == 29
    assert rulebook_of(model).rules[0].conditions == (Network("src_ip", "10.0.3.0/24"), Pattern("dst_port", "000022"))
    assert verdicts(rulebook_of(model), frame) == model.score(frame)["predicted"].to_list() == labels.tolist()


def test_coverage_and_precision_are_counted_on_held_out_rows():
    frame, labels = connections(2000)
    book = rulebook_of(make_detector("de-rules", **QUICK).fit(frame, labels).model_)
    assert sum(rule.held_out.covered for rule in book.rules) == book.held_out_rows == pytest.approx(400, abs=3)
    covered, right = book.rules[0].held_out
    assert covered / book.held_out_rows == pytest.approx(0.15, abs=0.03)
    assert right / covered > 0.9


def test_a_rule_that_does_not_fit_its_model_is_refused(tmp_path):
    model = make_detector("de-rules", **QUICK).fit(*connections(300)).model_

    def with_term(term):
        listed = model.scorer.probabilities
        listed = replace(listed, rules=((term,), *listed.rules[1:]))
        return replace(model, scorer=replace(model.scorer, probabilities=listed))

    for term in (Between(99, 0, 1), Between(0, 2, 2), Among(()), Among((-1,))):
        with pytest.raises(FileError, match="a rule"):
            save_model(with_term(term), tmp_path / "model")
    for term in (Between(0, 0, 999), Among((0,)), Between(model.encoder.width - 1, 0, 1)):
        with pytest.raises(DataError, match="damaged"):
            rulebook_of(with_term(term))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2, unique=True))
def test_a_cut_lies_in_its_gap(pair):
    under, upto = sorted(pair)
    assert under < short_decimal(under, upto) <= upto


def test_cuts_are_short():
    assert [short_decimal(*gap) for gap in ((0, 1), (0.12, 0.13), (1031, 1480), (-3.7, 2.2))] == [1, 0.13, 1300, -1]
