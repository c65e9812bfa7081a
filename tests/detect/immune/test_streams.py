from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from redshank.detect.engine import Engine
from redshank.detect.immune.kernels.lifecycle import BITS, MEMORY, STAGE, mark_matches
from redshank.detect.immune.repertoire import Repertoire
from redshank.detect.registry import choose_detectors
from redshank.lab.simulator import Office, Simulation, attacks, everyday
from redshank.learn.model_file import load_trained, save_model
from redshank.pipeline.run import start_run
from redshank.schema.errors import UsageError
from redshank.schema.ledger import Ledger
from redshank.schema.settings import NegativeSelectionSettings, Settings, WindowSettings
from redshank.schema.verdicts import Lessons

NAMES = LISYS, CELLS = "negative-selection", "dendritic-cells"
VICTIM, INSIDER, OUTSIDER = "10.0.0.10", "10.0.0.31", "203.0.113.9"
SETTINGS = Settings(negative_selection=NegativeSelectionSettings(tolerisation_hours=0.5))
LATE = {"start": 3000, "seconds": 8, "rate": 100}
HOUR = 3600


@pytest.fixture(scope="module")
def flows_with(tmp_path_factory):
    def read(attack=None, *parties, **options):
        office, path = Office(seed=7, hosts=4, hours=1), tmp_path_factory.mktemp("flows") / "flows.parquet"
        scenes = [everyday.browsing(office, pages_per_hour=3)]
        Simulation(scenes + ([attack(office, *parties, **LATE | options)] if attack else [])).write_flows(path)
        return pl.concat(batch["flows"] for batch in start_run([path]).batches())

    return read


def run(name, flows, settings=SETTINGS, rows=1 << 20):
    engine = Engine(choose_detectors([name]), settings, Ledger())
    found = engine.run({"flows": part} for part in flows.iter_slices(rows))
    return [each for each in found if not each.is_weak], engine.detectors[0]


def expose(repertoire, triple, seconds, tissues=None):
    seconds = np.array(seconds)
    tissues = np.zeros_like(seconds) if tissues is None else np.array(tissues)
    return repertoire.expose(np.full(len(seconds), triple), tissues, seconds)


def matured(own=0, **settings):
    repertoire = Repertoire(NegativeSelectionSettings(tolerisation_hours=1, activation_matches=5, **settings))
    expose(repertoire, own, range(0, 2 * HOUR + 1, 60))
    return repertoire


@pytest.mark.parametrize("run_length", [8, 12, 16, 17, 32])
def test_a_match_is_a_run_of_agreeing_bits(run_length):
    random = np.random.default_rng(run_length)
    triple, flips = random.integers(1 << BITS), random.random((500, BITS)) < 2 / run_length
    marks = np.zeros(len(flips), bool)
    mark_matches(triple ^ flips @ (1 << np.arange(BITS)), np.array([triple]), run_length, marks)
    assert marks.tolist() == [bytes(run_length) in each.tobytes() for each in flips]
    assert 0 < marks.sum() < len(marks)


def test_detectors_that_match_self_while_young_die():
    own = Repertoire(NegativeSelectionSettings()).receptors[0]
    assert not expose(matured(own), own, [2 * HOUR] * 20).any()
    assert expose(matured(), own, [2 * HOUR] * 20).any()


def test_activation_takes_enough_matches_close_together_and_from_one_host():
    strange = matured().receptors[0]
    assert np.flatnonzero(expose(matured(), strange, [2 * HOUR] * 10)).tolist() == [4, 9]
    assert not expose(matured(), strange, 2 * HOUR + 10 * np.arange(20)).any()
    assert not expose(matured(), strange, [2 * HOUR] * 20, tissues=range(20)).any()


def test_a_detector_dies_without_costimulation_and_lives_on_with_it():
    ignored, confirmed = matured(costimulation_hours=0.5), matured(costimulation_hours=0.5)
    strange = ignored.receptors[0]
    for each in (ignored, confirmed):
        expose(each, strange, [2 * HOUR] * 5)
    assert confirmed.costimulate([strange], confirmed=True) > 0
    assert expose(confirmed, strange, [3 * HOUR]).tolist() == [MEMORY]
    assert not expose(ignored, strange, [3 * HOUR] * 20).any()


@pytest.mark.parametrize("confirmed", [True, False])
def test_a_verdict_reaches_the_detectors_of_a_saved_state(flows_with, tmp_path, confirmed):
    flows = flows_with(attacks.syn_flood, OUTSIDER, VICTIM)
    found, first = run(LISYS, flows)
    [evidence] = (each for each in found if OUTSIDER in each.sources)
    save_model(first.state(), tmp_path / "state")
    engine = Engine(choose_detectors([LISYS]), SETTINGS, Ledger())
    [second] = engine.detectors
    second.resume(load_trained(tmp_path / "state"))
    assert second.costimulate(replace(evidence, subject="to 10.9.9.9"), confirmed) == 0
    judged = second.costimulate(evidence, confirmed)
    assert judged > 0 and (second.repertoire.cells[:, STAGE] == MEMORY).sum() == judged * confirmed
    again = flows.filter(pl.col("dst_port") == 80, pl.col("start") >= evidence.start).head(2 if confirmed else 500)
    summaries = [each.summary for each in engine.run([{"flows": again}]) if OUTSIDER in each.sources]
    assert ["confirmed attack" in each for each in summaries] == [True] * confirmed


@pytest.mark.parametrize("is_early", [True, False])
def test_lessons_make_memory_detectors_before_or_after_the_alarm_and_can_be_retracted(flows_with, is_early):
    flows = flows_with(attacks.syn_flood, OUTSIDER, VICTIM)
    judged = tuple(each for each in run(LISYS, flows)[0] if OUTSIDER in each.sources)
    engine = Engine(choose_detectors([LISYS]), SETTINGS, Ledger())
    [detector] = engine.detectors
    detector.teach(Lessons(confirmed=judged * is_early))
    list(engine.run([{"flows": flows}]))
    again = flows.filter(pl.col("dst_port") == 80, pl.col("start") >= judged[0].start).head(2)

    def alarms_at_once():
        return any(OUTSIDER in each.sources for each in engine.run([{"flows": again}]))

    assert alarms_at_once() == is_early
    for lessons in [Lessons(confirmed=judged)] * 2 + [Lessons(retracted=judged), Lessons(confirmed=judged)]:
        detector.teach(lessons)
        assert alarms_at_once() == bool(lessons.confirmed)


def test_a_state_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match="wrong type or shape"):
        matured(detectors=10).resume(matured().state())
    with pytest.raises(UsageError, match="8 to 32"):
        matured(contiguous_bits=40)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("attack", "parties", "sources"),
    [
        (attacks.syn_flood, (None, VICTIM), ()),
        (attacks.amplification, (VICTIM,), ()),
        (attacks.syn_flood, (OUTSIDER, VICTIM), (OUTSIDER,)),
        (attacks.syn_flood, (INSIDER, VICTIM), (INSIDER,)),
    ],
)
def test_a_flood_is_found_and_its_victim_is_not_blamed(flows_with, name, attack, parties, sources):
    found = run(name, flows_with(attack, *parties))[0]
    assert [each.sources for each in found if each.targets == (VICTIM,)] == [sources]
    assert not any(VICTIM in each.sources for each in found)


@pytest.mark.parametrize("name", NAMES)
def test_batches_and_panes_change_nothing(flows_with, name):
    flows = flows_with(attacks.syn_flood, OUTSIDER, VICTIM)
    whole = run(name, flows)[0]
    assert run(name, flows, rows=97)[0] == whole
    last = run(name, flows, replace(SETTINGS, windows=WindowSettings(pane_rows=500)))[0][-1]
    assert (last.summary, last.sources) in [(each.summary, each.sources) for each in whole]


def test_cells_heed_damage_and_not_strangeness(flows_with):
    flood = flows_with(attacks.syn_flood, OUTSIDER, VICTIM)
    one = pl.lit(1, flood.schema["dst_packets"])
    served = flood.with_columns(dst_packets=one, dst_flags=pl.lit(18, flood.schema["dst_flags"]))
    assert any(OUTSIDER in each.sources for each in run(LISYS, served)[0])
    assert not run(CELLS, served)[0]
    assert not run(CELLS, flows_with(attacks.syn_flood, OUTSIDER, VICTIM, rate=2, seconds=400))[0]


def test_safe_signals_suppress_danger(flows_with):
    assert not run(CELLS, flows_with(attacks.syn_flood, OUTSIDER, VICTIM, answered=0.6))[0]


@pytest.mark.parametrize(("name", "words"), [(LISYS, "judged nothing"), (CELLS, "had little to judge")])
def test_too_short_an_input_is_reported(flows_with, name, words):
    found, detector = run(name, flows_with().head(20))
    assert not found and words in detector.caveat
