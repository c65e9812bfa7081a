import io
import json
from dataclasses import replace

import numpy as np
import pytest

import redshank
from redshank import Settings
from redshank.detect.engine import Engine
from redshank.detect.registry import ON_REQUEST, choose_detectors
from redshank.pipeline.analysis import set_up
from redshank.pipeline.run import start_run
from redshank.pipeline.watching.bookmark import Bookmark
from redshank.pipeline.watching.case import Case
from redshank.pipeline.watching.saving.archive import ArchiveReader, ArchiveWriter
from redshank.pipeline.watching.saving.checkpoints import Checkpoints, Snapshot
from redshank.pipeline.watching.saving.engines import Blueprint, Decoder
from redshank.schema.ledger import Ledger
from redshank.schema.settings import AllowRule, BaselineSettings, WindowSettings
from redshank.schema.tables import join_batches
from redshank.store.checkpoints import find_checkpoint

SETTINGS = Settings(windows=WindowSettings(pane_rows=900), baseline=BaselineSettings(learning_hours=1))


def fresh(only=(), settings=SETTINGS):
    return fresh_from(choose_detectors(only), settings)


def fresh_from(detectors, settings=SETTINGS):
    return Case(Engine(detectors, settings, Ledger()), settings)


def saved_in(store, batch, only=()):
    checkpoints = Checkpoints(store, "sensor", case := fresh(only))
    case.add(batch)
    checkpoints.save(Snapshot(case.copy(), case.first, case.engine.open_rows(), bookmark=Bookmark("log", {"at": 5})))
    return case


def restored_from(store, case):
    saved = Checkpoints(store, "sensor", case).restore(case)
    case.add(saved.open_rows)
    return saved


@pytest.fixture(scope="module")
def halves(traffic):
    whole = join_batches(list(start_run([traffic / "day.pcap"]).batches(packets=True)))
    whole["packets"] = whole["packets"].head(2000)
    return [
        {
            table: rows[len(rows) * 2 // 3 * half :][: None if half else len(rows) * 2 // 3]
            for table, rows in whole.items()
        }
        for half in (0, 1)
    ]


@pytest.mark.parametrize("only", [(), (*ON_REQUEST, "threshold", "port_scan", "markov", "time-series", "multivariate")])
def test_neither_a_look_nor_a_restart_leaves_a_trace(sqlite_store, halves, only):
    looked_at, restarted, undisturbed = saved_in(sqlite_store, halves[0], only), fresh(only), fresh(only)
    looked_at.look([halves[1]])
    assert restored_from(sqlite_store, restarted).case is None
    undisturbed.add(halves[0])
    first, *others = (case.look([halves[1]]).incidents for case in (undisturbed, looked_at, restarted))
    assert first
    assert others == [first, first]


def test_a_look_is_what_analyze_reports(traffic, halves):
    (case := fresh()).add(halves[0])
    assert case.look([halves[1]]).incidents == redshank.analyze(traffic / "day.pcap", settings=SETTINGS, leads=True)


def test_rules_keep_count_through_looks_and_restarts_until_they_are_edited(sqlite_store, traffic, halves, tmp_path):
    def started(*listed):
        (rules := tmp_path / "indicators.txt").write_text("\n".join(listed))
        case = fresh_from(set_up(start_run([traffic / "day.pcap"], settings=SETTINGS), ["rules"], None, [rules])[0])
        return case, Checkpoints(sqlite_store, "sensor", case, rules=[rules])

    (case, checkpoints), (restarted, same) = started("10.0.0.10"), started("10.0.0.10")
    case.add(halves[0])
    first = case.look([halves[1]]).incidents
    checkpoints.save(Snapshot(case.copy(), case.first, case.engine.open_rows()))
    restarted.add(same.restore(restarted).open_rows)
    assert case.look([halves[1]]).incidents == restarted.look([halves[1]]).incidents == first != []

    edited, other = started("192.0.2.1", "192.0.2.2")
    other.restore(edited)
    assert edited.engine.panes == case.engine.panes
    assert edited.look([halves[1]]).incidents == edited.look([]).incidents


def spoil(store, part):
    path = find_checkpoint(store, f"sensor\n{part}")
    path.write_bytes(path.read_bytes()[:-100])


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"settings": replace(SETTINGS, home_networks=("10.0.0.0/24",))}, "the settings changed"),
        ({"only": ("baseline", "port_scan", "mean-std")}, "the detectors changed"),
        ("engine 0", "damaged"),
        ("open", "our place in the input is lost"),
    ],
)
def test_a_checkpoint_that_does_not_fit_keeps_baseline_and_evidence(sqlite_store, halves, caplog, change, warning):
    before = saved_in(sqlite_store, halves[0]).look([])
    if isinstance(change, str):
        spoil(sqlite_store, change)
    case = fresh(**change if isinstance(change, dict) else {})
    saved = restored_from(sqlite_store, case)
    assert warning in caplog.text
    assert (saved.bookmark.position, saved.case) == (None if change == "open" else {"at": 5}, case)
    Checkpoints(sqlite_store, "another", case).save(Snapshot(case.copy(), case.first))  # before any pane has closed
    profiles = case.engine.detectors[-1].profiles
    assert profiles.learnt_at > 0
    assert len(profiles.hosts.slots) >= 6
    scans = [[each.id for each in look.incidents if "port_scan" in each.kinds] for look in (before, case.look([]))]
    assert scans[0] == scans[1] != []


def test_a_new_allow_rule_costs_no_state(sqlite_store, halves):
    saved_in(sqlite_store, halves[0])
    case = fresh(settings=replace(SETTINGS, allow=(AllowRule(port=(22,)),)))
    assert restored_from(sqlite_store, case).case is None
    assert (case.engine.panes > 0, len(case.engine.allowances)) == (True, 1)


@pytest.mark.parametrize("name", ["subprocess:Popen", "redshank.detect.engine:Ledger", "redshank.detect.engine:pl"])
def test_only_the_classes_of_detectors_are_rebuilt(name):
    with pytest.raises(ValueError, match="no part of a detector"):
        Decoder(Blueprint(fresh(["flood"]).engine), None).value(["pairs", name, []])


def test_an_archive_holds_no_pickle_and_has_a_version(tmp_path, monkeypatch):
    with ArchiveWriter(content := io.BytesIO()) as archive:
        with pytest.raises(ValueError, match="allow_pickle"):
            archive.array(np.array([object()]))
        archive.facts(json.dumps({}))
    (tmp_path / "file").write_bytes(content.getvalue())
    monkeypatch.setattr("redshank.pipeline.watching.saving.archive.VERSION", 2)
    with pytest.raises(ValueError, match="format version 1"):
        ArchiveReader(tmp_path / "file")
