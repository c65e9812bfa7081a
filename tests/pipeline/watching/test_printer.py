import json
import os
from dataclasses import replace
from datetime import timedelta

import pytest

import redshank
from redshank.pipeline.watching.printer import Printer
from redshank.pipeline.watching.troubles import Troubles


@pytest.fixture
def incident(traffic):
    return next(each for each in redshank.analyze(traffic / "conn.log", only="port_scan"))


@pytest.fixture
def output(monkeypatch):
    """Makes a printer, and gives it with the other end of its pipe."""
    reading, writing = os.pipe()
    with os.fdopen(reading) as reader, os.fdopen(writing, "w") as writer:

        def start(format_name):
            with monkeypatch.context() as patch:
                patch.setattr("sys.stdout", writer)
                return Printer(format_name, {}, Troubles()), reader

        yield start


def test_only_material_growth_is_told_again_and_text_stays_text(output, incident):
    printer, reader = output("text")
    versions = (
        incident,
        replace(incident, score=incident.score + 0.01),
        replace(incident, severity="critical", title="a\x1b[2J\nb"),
    )
    assert [(printer.offer([each]), printer.catch_up(30))[0] for each in versions] == [True, False, True]
    first, second, _ = os.read(reader.fileno(), 1 << 16).decode().split("\n\n")
    assert first.startswith("New: MEDIUM 10.0.0.")
    assert second.startswith("Grown: CRITICAL a")
    assert "\x1b" not in second
    assert "\nb" not in second


def test_a_slow_reader_holds_up_nothing_and_misses_nothing(output, incident):
    printer, reader = output("json")
    incidents = [replace(incident, id=str(number)) for number in range(300)]
    assert printer.offer(incidents)
    assert not printer.catch_up(0.2)
    assert [json.loads(reader.readline())["id"] for _ in incidents] == [each.id for each in incidents]
    assert printer.catch_up(30)


def test_another_sensors_view_of_the_same_deed_is_no_news(output, incident):
    printer, _ = output("text")
    views = [replace(incident, id=str(late), start=incident.start + timedelta(seconds=late)) for late in (0, 0.001, 60)]
    assert [(printer.offer([each]), printer.catch_up(30))[0] for each in views] == [True, False, True]
