import io
from dataclasses import replace

import pytest
from rich.text import Text

from redshank.pipeline.evaluation import Plan, evaluate
from redshank.pipeline.experiments import Labelled, across, within
from redshank.respond.evaluation.phrases import figure
from redshank.respond.evaluation.report import write_report
from redshank.respond.evaluation.terminal import print_evaluation
from redshank.schema.wording import printable
from tests.support.experiments import three_attacks
from tests.support.incidents import HOSTILE

PLAN = Plan(["decision-tree", "gamma"])


@pytest.fixture(scope="module")
def hostile():
    """The names of the file, of a class and of the telling column all come from the data."""
    dataset = three_attacks(sizes=(700, 300, 0, 0))
    features, labels = dataset.features.rename({"a": HOSTILE}), dataset.labels.replace("smurf", HOSTILE)
    return evaluate(
        within(Labelled.of(replace(dataset, name=HOSTILE, features=features, labels=labels)), "k-fold"), PLAN
    )


@pytest.fixture
def show(open_page):
    return lambda evaluation, **options: open_page(lambda path: write_report(evaluation, path), **options)


def test_each_detector_and_baseline_has_a_curve_and_a_dot_at_its_threshold(show):
    page = show(evaluate(within(Labelled.of(three_attacks()), "hold-out"), PLAN), java_script_enabled=False)
    assert page.inner_text("h1") == "Evaluation of decision-tree and gamma"
    assert page.locator(".legend .key").all_inner_texts() == ["decision-tree", "gamma", "majority", "one-rule"]
    assert page.locator("#roc polyline").count() == 8
    dots = [page.locator(f"#roc .{name} circle").first for name in ("series-0", "majority")]
    assert [(dot.get_attribute("cx"), dot.get_attribute("cy")) for dot in dots] == [
        ("0.0%", "0.0%"),
        ("0.0%", "100.0%"),
    ]
    assert page.locator("#confusion tbody tr").first.inner_text().split() == ["normal", "210", "0", "0", "0"]


def test_without_attacks_there_is_no_curve(show):
    page = show(evaluate(across(three_attacks(), three_attacks(1, (50, 0, 0, 0))), PLAN))
    assert page.locator("#roc").count() == 0
    assert page.locator("#metrics tbody tr").first.inner_text().split() == ["Detection", "rate", *"----"]


def test_hostile_text_stays_text_and_the_page_fits_a_telephone(show, hostile):
    page = show(hostile, viewport={"width": 360, "height": 700})
    assert page.locator("script, img").count() == 0
    for place in (".verdict .quiet", "#classes", "#confusion", "#account"):
        assert printable(HOSTILE) in page.text_content(place)
    assert "alone gives the label away" in page.inner_text(".verdict")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_hostile_text_stays_text_in_the_terminal(hostile):
    print_evaluation(hostile, stream := io.StringIO())
    assert stream.getvalue().count(printable(HOSTILE)) >= 4
    assert stream.getvalue().replace("\n", "").isprintable()


def test_a_narrow_terminal_gets_more_tables_and_no_broken_figures(hostile, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("COLUMNS", "64")
    monkeypatch.delenv("TERM", raising=False)
    print_evaluation(hostile, stream := Terminal())
    metrics = Text.from_ansi(stream.getvalue()).plain.partition("Rows that raised")[0]
    assert "Metrics, continued" in metrics
    for result in hostile.results:
        assert metrics.split().count(result.detector) == 1
        assert figure(result.metrics["f1"], "f1").interval in metrics
