from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest

from redshank.respond.report import advice, write_report
from redshank.schema.findings import KINDS, Observation
from redshank.schema.ledger import Account, Ledger
from redshank.schema.wording import printable
from tests.support.evidence import MIDNIGHT, evidence
from tests.support.incidents import HOSTILE, chart, hostile, incident, spoofing, story

ACCOUNT = Account("day.pcap", "pcap", "packets", read=1000, skipped=Counter({"unsupported link type": 7}))
LEDGER = Ledger([ACCOUNT], flows=90, start=MIDNIGHT, end=MIDNIGHT + timedelta(hours=9), notes=["no DNS names"])


@pytest.fixture
def show(open_page):
    def open_report(*incidents, ledger=LEDGER, **options):
        return open_page(lambda path: write_report(incidents, ledger, path), **options)

    return open_report


def test_a_story_is_told_in_order_with_a_picture_for_each_step(show):
    page = show(story(), spoofing(), java_script_enabled=False)
    assert page.inner_text("h1") == "1 of 2 incidents needs action now"
    assert page.locator("#timeline .span").count() == page.locator(".steps figure").count() == 5
    assert page.locator("figcaption").all_inner_texts() == [
        "Ports probed over time", "Seen against the usual", "Gaps between calls", "Data sent usual: 20 MB",
        "When it happened, within the whole period",
    ]  # fmt: skip
    text = page.inner_text("body")
    for expected in ("10.0.0.9 files.office.example", "at least 412", "7 skipped: unsupported link", "no DNS names"):
        assert expected in text


def test_no_incidents_make_a_calm_page_that_owns_up_to_gaps(show):
    page = show(incident(evidence(strength=0.3), is_lead=True), ledger=replace(LEDGER, interrupted=True))
    assert page.inner_text("h1") == "No incidents found"
    assert "Part of the traffic was not examined" in page.inner_text(".verdict")
    assert "no network conversations" in show(ledger=Ledger()).inner_text(".verdict")


def test_hostile_text_stays_text(show):
    page = show(hostile(), ledger=Ledger([Account(HOSTILE, warnings=[HOSTILE])], notes=[HOSTILE]))
    assert page.locator("script, img").count() == 0
    assert page.title().startswith("Redshank")
    for place in ("h3", ".name", "figcaption", "tbody th", "#account"):
        assert printable(HOSTILE) in page.text_content(place)


def test_it_fits_a_telephone(show):
    page = show(story(), hostile(), spoofing(), viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_it_follows_a_dark_screen_but_prints_on_white(show):
    page, background = show(story(), color_scheme="dark"), "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) == "rgb(18, 22, 28)"
    page.emulate_media(media="print")
    assert page.evaluate(background) == "rgb(255, 255, 255)"


def test_every_kind_and_any_chart_can_be_drawn(show):
    charts = [
        chart(style, "Odd", "s", 1, 0, values)
        for style in ("points", "line", "bars")
        for values in ([], [0], [None, float("nan"), 5], [1e-6, 1e-6], [-1, 1e15])
    ]
    zero = (Observation("nothing", 0, "B", 0),)
    pieces = [evidence(kind, hours=0) for kind in KINDS] + [evidence(chart=each, observations=zero) for each in charts]
    page = show(incident(*pieces))
    assert page.locator(".steps figure:has(svg)").count() == len(pieces)
    assert all(advice.KINDS[kind].meaning in page.inner_text("main") for kind in KINDS)
