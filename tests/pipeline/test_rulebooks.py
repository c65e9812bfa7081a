import io
import json
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
import yaml
from sigma.collection import SigmaCollection
from sklearn.tree import DecisionTreeClassifier

from redshank.features.flows import flow_features
from redshank.learn.encoding import Category, Digits, Encoder, Stepped
from redshank.learn.model import Model
from redshank.learn.model_file import load_model, save_model
from redshank.learn.registry import DETECTORS, make_detector
from redshank.learn.rules.learner import RuleLearner
from redshank.learn.scorers.combining import Classified
from redshank.learn.scorers.rules import Among, Between, RuleList
from redshank.learn.scorers.trees import export_forest
from redshank.pipeline.rulebooks import WITH_RULES, load_rulebook, rulebook_of
from redshank.respond.rules.json_lines import json_lines
from redshank.respond.rules.sigma import export, summary_lines, write_sigma
from redshank.respond.rules.text import text_lines
from redshank.schema.errors import FileError
from tests.support.printed_rules import sigma_classes, text_verdicts

CRISP = [name for name in WITH_RULES if issubclass(DETECTORS[name].load(), RuleLearner)]
ODD = ["a*b", "wh?t", "back\\*", '\x1b[2J"x": {y}\n', "or", "null"]


def flows(seed, count, services):
    random = np.random.default_rng(seed)

    def drawn(values, missing=0.1):
        return pl.Series(values).scatter(np.flatnonzero(random.random(count) < missing), None)

    start = pl.Series(np.zeros(count, np.int64)).cast(pl.Datetime("us", "UTC"))
    sizes = {
        f"{side}_{name}": drawn(np.exp(random.uniform(0, most, count)).astype(int))
        for side in ("src", "dst")
        for name, most in (("packets", 4), ("bytes", 20), ("payload_bytes", 6))
    }
    return pl.DataFrame(
        {
            "start": start,
            "end": pl.Series(np.exp(random.uniform(0, 19, count)).astype(int)).cast(start.dtype),
            "proto": random.choice([6, 6, 17, 1, 41], count),
            "dst_port": drawn(random.choice([22, 23, 80, 443, 2000, 50000], count)),
            "state": drawn(random.choice(["S0", "SF", "REJ"], count)),
            "service": drawn(random.choice(services, count)),
            **sizes,
        }
    )


@cache
def trained(detector, false_alarm_rate=None):
    rows = flow_features(flows(0, 1500, ["http", "dns", *ODD]))
    labels = rows.select(
        pl.when(pl.col("application").is_in(ODD[:4]), pl.col("seconds") > 0.01).then(pl.lit("odd \x1b*"))
        .when(pl.col("port_class").is_in(["23", "80"]), pl.col("src_ip_bytes").fill_null(0) < 5e6).then(pl.lit("bot"))
        .when(pl.col("protocol") == "41", pl.col("src_packet_size") > 40).then(pl.lit("tunnel"))
        .when(pl.col("application").is_null() | (pl.col("port_class") == "ephemeral"), pl.col("state") == "S0")
        .then(pl.lit("scan"))
        .otherwise(pl.lit("normal"))
    ).to_series().to_numpy()  # fmt: skip
    labels[::60] = "bot"  # noise, for deep paths
    return make_detector(detector, false_alarm_rate=false_alarm_rate).fit(rows, labels).model_


def printed(model):
    return "\n".join(text_lines(rulebook_of(model)))


def as_sigma(model):
    stream = io.StringIO()
    write_sigma(export(rulebook_of(model)), stream)
    return stream.getvalue()


def alarms(verdicts):
    return [{each} - {"normal"} for each in verdicts]


@pytest.mark.parametrize("case", [("decision-tree",), ("decision-tree", 0.05), *((name,) for name in CRISP)], ids=str)
def test_printed_and_exported_rules_give_the_models_verdicts(case, tmp_path):
    save_model(trained(*case), tmp_path / "model")
    model, fresh = load_model(tmp_path / "model"), flows(1, 600, ["http", "HTTP", "unseen", "axb", "A*B", *ODD])
    verdicts, features = model.score(fresh)["predicted"].to_list(), flow_features(fresh)
    assert len(set(verdicts)) > 1
    text = printed(model)
    assert text_verdicts(text, features.to_dicts()) == verdicts
    assert all(line.isprintable() for line in text.splitlines())
    derived = {
        name for each in yaml.safe_load_all(as_sigma(model)) for name in each["redshank"].get("derived_fields", ())
    }
    assert sigma_classes(as_sigma(model), fresh.hstack(features[sorted(derived)]).to_dicts()) == alarms(verdicts)


def test_sigma_is_exact_on_both_sides_of_every_threshold():
    model = trained("decision-tree")
    bounds = {
        (each.column, bound.value)
        for rule in rulebook_of(model).rules
        for each in rule.conditions
        for bound in (getattr(each, "low", None), getattr(each, "high", None))
        if bound
    }
    base = flows(2, 12, ["http", *ODD])
    parts = []
    for column, value in sorted(bounds):
        for step in (0, 1):
            if column == "seconds":
                parts.append(base.with_columns(end=pl.lit(int(value * 1e6) + step).cast(base["end"].dtype)))
            elif (field := column.replace("_ip", "")) in base.columns:
                parts.append(base.with_columns(pl.lit(int(value) + step, pl.Int64).alias(field)))
    edges = pl.concat(parts)
    rows = flow_features(edges).drop("state", "src_packets", "dst_packets").with_columns(edges)
    assert sigma_classes(as_sigma(model), rows.to_dicts()) == alarms(model.score(edges)["predicted"])


def listed_rules(*rules, columns=("src_bytes", "service")):
    """Inputs: 0 is a number; 1 to 8 an address; 9 to 14 a port; 15 to 17 a category. Classes go a, b, a, b."""
    encoder = Encoder(
        (Stepped(columns[0], 0, 1, 0, (10.0, 20.5)),),
        (Category(columns[1], ("http", "a*b"), None),),
        (Digits("src_ip", True), Digits("dst_port", False)),
    )
    shares = np.eye(3)[[1 + place % 2 for place in range(len(rules))] + [0]]
    scorer = Classified(RuleList((*rules, ()), shares, np.zeros(shares.shape, np.int32)))
    return Model(encoder, scorer, ("normal", "a", "b"), 0.5, {"detector": "ga-rules"})


def digits(first, pattern):
    return tuple(
        Between(first + at, int(each, 16), int(each, 16) + 1) for at, each in enumerate(pattern) if each != "?"
    )


def test_every_kind_of_condition_and_the_order_of_rules():
    model = listed_rules(
        (*digits(1, "0a"), Between(0, 1, 2, negated=True)),
        (*digits(9, "0000??"), Among((15,), negated=True)),
        (*digits(9, "000?43"), Between(0, 0, 3)),
        (Between(0, 0, 3, negated=True), Among((15, 16))),
        (Between(0, 2, 3, negated=True), *digits(9, "008080")),
        (Between(0, 1, 2),),
    )
    values = {
        "src_bytes": [None, 9, 10, 20, 21],
        "service": [None, "http", "a*b", "aab"],
        "src_ip": ["10.1.2.3", "11.0.0.1", "2001:db8::1"],
        "dst_port": [None, 80, 443, 8080],
    }
    rows = pl.DataFrame({"all": [0]})
    for name, each in values.items():
        rows = rows.join(pl.DataFrame({name: each}), how="cross")
    verdicts = model.score(rows)["predicted"].to_list()
    assert text_verdicts(printed(model), rows.to_dicts()) == verdicts
    assert sigma_classes(as_sigma(model), rows.to_dicts()) == alarms(verdicts)


def test_each_rule_that_is_not_exported_has_its_reason():
    book = rulebook_of(listed_rules((Between(0, 0, 1), *digits(1, "0a??01")), (Between(0, 1, 2),), (), ()))
    book = replace(book, rules=book.rules[:3] + book.rules[4:])
    assert list(summary_lines(export(book), book))[:2] == [
        "Exported 2 of 4 rules as Sigma",
        "Not exported, rule 1: Sigma's cidr cannot have a wildcard in the middle of an address",
    ]
    book = rulebook_of(listed_rules(digits(1, "0a??01"), (Between(0, 1, 2),)))
    assert "rule 2: rule 1 comes first and makes an exception, but" in "".join(summary_lines(export(book), book))
    book = rulebook_of(listed_rules((Between(0, 1, 2),), columns=("serror_rate", "flag")))
    assert export(book).left_out == {
        "no flow log has the training table's serror_rate": [1],
        "the class is benign, so there is no alarm to raise": [2],
    }


def test_ids_follow_from_what_a_rule_matches():
    first, second = (Between(0, 1, 2),), (Between(0, 2, 3),)
    alone, both = (SigmaCollection.from_yaml(as_sigma(listed_rules(*each))) for each in ([first], [first, second]))
    assert alone.rules[0].id == both.rules[0].id != both.rules[1].id


def test_a_trees_counts_are_of_rows_that_it_never_saw():
    random = np.random.default_rng(0)
    noise = make_detector("decision-tree").fit(random.random((2000, 3)), random.choice(["normal", "bad"], 2000)).model_
    counts = [json.loads(line)["held_out"] for line in json_lines(rulebook_of(noise))]
    assert sum(each["covered"] for each in counts) == counts[0]["rows"] == 100
    assert 30 < sum(each["right"] for each in counts) < 70  # on its own rows, it is always right


def test_a_trees_thresholds_are_round_and_rare_classes_keep_every_row():
    rows = pl.DataFrame({"size": [*range(200), *range(1700, 1705)], "rate": [0.1234] * 100 + [0.8765] * 105})
    model = make_detector("decision-tree").fit(rows, ["normal"] * 200 + ["rare"] * 5).model_
    rare, normal = rulebook_of(model).rules
    assert (rare.held_out, normal.held_out) == ((0, 0), (10, 10))
    assert "   if  size > 700\n" in printed(model)


def test_a_tree_saved_without_counts_or_round_thresholds_still_prints():
    model, rows = trained("decision-tree"), flow_features(flows(3, 300, ["http", *ODD]))
    grown = DecisionTreeClassifier(random_state=0).fit(model.encoder(rows), np.arange(300) % 5 % 3)
    old, fresh = replace(model, scorer=Classified(export_forest(grown, 5), True)), flow_features(flows(4, 200, ODD))
    assert "no counts from held-out rows" in printed(old) and "precision" not in printed(old)
    assert text_verdicts(printed(old), fresh.to_dicts()) == old.score(fresh)["predicted"].to_list()


def test_a_model_without_rules_names_the_detectors_that_have_them(tmp_path):
    save_model(make_detector("knn").fit(np.eye(8), ["normal", "bad"] * 4).model_, tmp_path / "model")
    with pytest.raises(FileError, match="knn has no rules to show; the detectors with rules are decision-tree"):
        load_rulebook(tmp_path / "model")


def test_a_profile_has_one_short_reason_for_all_its_rules():
    book = rulebook_of(trained("episodes"))
    _, reason = summary_lines(export(book), book)
    assert reason.startswith(f"Not exported, rules 1-{len(book.rules)}: a profile adds up")
