"""A real scheduler and three worker processes must give what one machine gives."""

import gzip
import socket
from dataclasses import replace
from importlib.util import find_spec
from types import SimpleNamespace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks.clusters import rotate, running_cluster
from redshank.lab import simulator
from redshank.pipeline.analysis import find_incidents
from redshank.pipeline.cluster.archives import on_cluster
from redshank.pipeline.evaluation import Plan, evaluate
from redshank.pipeline.experiments import Labelled, within
from redshank.pipeline.run import start_run
from redshank.pipeline.tuning import Search, tune
from redshank.schema.errors import FileError, RedshankError, UsageError
from redshank.schema.settings import MeterSettings, Settings, WindowSettings
from redshank.schema.tables import join_batches
from redshank.sources.pcap import read_frames
from redshank.sources.pcap_records import packets_in
from tests.support.captures import pcap
from tests.support.experiments import three_attacks

pytestmark = pytest.mark.skipif(find_spec("distributed") is None, reason="Dask is not installed")


@pytest.fixture(scope="module")
def cluster():
    with running_cluster([()] * 3) as running:
        yield running


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """A capture, and the folder of twelve files that it was cut into. One of them is compressed."""
    folder = tmp_path_factory.mktemp("story")
    simulator.office_day(hosts=6, hours=3).write(folder / "whole.pcap")
    packed = rotate(folder / "whole.pcap", folder / "rotated", 12)[4]
    packed.write_bytes(gzip.compress(packed.read_bytes(), 1))
    return folder / "whole.pcap", folder / "rotated"


def read(address, *inputs, **options):
    run = start_run(inputs, **options)
    with on_cluster(address, run):
        return join_batches(list(run.batches(details=True))), run.ledger


def assert_read_alike(cluster, *inputs, **options):
    expected, account = read(None, *inputs, **options)
    found, ledger = read(cluster.address, *inputs, **options)
    assert found.keys() == expected.keys()
    for table, rows in expected.items():
        assert_frame_equal(found[table], rows, check_exact=True)
    assert ledger == account
    return found, ledger


def test_flows_come_out_whole_and_in_the_same_order(cluster, story):
    whole, rotated = story
    found, _ = assert_read_alike(cluster, rotated)
    assert_frame_equal(found["flows"], read(None, whole)[0]["flows"])
    apart = sum(len(read(None, path)[0]["flows"]) for path in rotated.iterdir())
    assert len(found["flows"]) < apart and found["flows"]["piece"].max() > 0
    assert {"dns", "claims"} <= found.keys()


def test_a_full_flow_table_and_a_span_are_accounted_for_alike(cluster, story):
    since = simulator.EPOCH.replace(minute=simulator.EPOCH.minute + 20)
    _, ledger = assert_read_alike(cluster, story[1], since=since, settings=Settings(meter=MeterSettings(max_flows=50)))
    assert ledger.losses and any(account.skipped for account in ledger.accounts)


def test_two_taps_that_rotate_at_different_times(cluster, story, tmp_path):
    first = start_run([story[1] / "000.pcap"]).inputs
    packets = [(time / 1e6, frame) for batch in read_frames(first) for time, _, _, frame in packets_in(batch)][:6000]
    for tap, count in enumerate((2, 3)):
        (tmp_path / f"{tap}.pcap").write_bytes(pcap(packets[tap::2] if tap else packets))
        rotate(tmp_path / f"{tap}.pcap", tmp_path / f"tap-{tap}", count)
    _, ledger = assert_read_alike(cluster, tmp_path / "tap-0", tmp_path / "tap-1")
    assert any("duplicate" in reason for account in ledger.accounts for reason in account.skipped)


@pytest.mark.parametrize("name", ["ip/ipv6-fragmented-dns", "app/quic-chromium", "app/chrome-1250-tls-x25519-kyber"])
def test_a_cut_between_any_two_packets(cluster, data, tmp_path, name):
    """Fragments and hellos that come in pieces."""
    inputs = start_run([data / "formats" / f"{name}.pcap"]).inputs
    packets = [each for batch in read_frames(inputs) for each in packets_in(batch)][:8]
    for number, (time, link, _, frame) in enumerate(packets):
        (tmp_path / f"{number}.pcap").write_bytes(pcap([(time / 1e6, frame)], link=link))
    assert_read_alike(cluster, tmp_path)


def test_logs_are_still_joined(cluster, data):
    found, _ = assert_read_alike(cluster, data / "traffic" / "labelled" / "ctu-normal-42", data / "formats" / "nfdump")
    assert found["flows"]["server_name"].count()


def test_the_command_prints_the_same_incidents(cluster, story, cli):
    here = cli("analyze", story[0], "--format", "json")
    there = cli("analyze", "rotated", "--format", "json", "--cluster", cluster.address, cwd=story[1].parent)
    assert there.stdout == here.stdout and "port_scan" in there.stdout


def timeless(result):
    return replace(result, train_seconds=0, score_seconds=0)


def test_evaluate_and_tune_find_the_same(cluster):
    experiment = within(Labelled.of(three_attacks()), "k-fold", 2)

    def study():
        results = evaluate(experiment, Plan(["decision-tree", "kmeans"])).results
        return list(map(timeless, [*results, *tune(experiment, Search("decision-tree", trials=8)).trials]))

    expected = study()
    with on_cluster(cluster.address):
        assert study() == expected


def test_workers_must_see_the_same_files(cluster, capture):
    path = capture([(1, bytes(60))])
    run = start_run([path])
    assert run.inputs[0].head
    capture([(2, bytes(60))])
    with pytest.raises(FileError, match="a worker has another file"), on_cluster(cluster.address, run):
        list(run.batches())
    path.unlink()
    with pytest.raises(FileError, match=r"the worker \S+ has no such file"), on_cluster(cluster.address, run):
        pass


def test_logs_are_read_here_if_workers_hash_otherwise(cluster, data, monkeypatch):
    from redshank.pipeline.cluster.archives import stages

    logs = data / "traffic" / "labelled" / "ctu-normal-42"
    with on_cluster(cluster.address, run := start_run([logs])):
        monkeypatch.setattr(stages, "pl", SimpleNamespace(**vars(pl) | {"lit": lambda text: pl.lit(text * 2)}))
        assert join_batches(list(run.batches()))["flows"]["server_name"].count()
    assert any("the logs were read here" in note for note in run.ledger.notes)


def test_a_result_may_be_long_on_its_way_and_a_tasks_own_time_out_is_raised(cluster, monkeypatch):
    from redshank.pipeline.cluster.archives.cluster import connected

    def time_out():
        raise TimeoutError("of the file server")

    monkeypatch.setattr("redshank.pipeline.cluster.archives.cluster._POLL_SECONDS", 0.005)
    with connected(cluster.address) as workers:
        assert len(workers.result(workers.submit(bytes, 30_000_000))) == 30_000_000
        with pytest.raises(TimeoutError, match="file server"):
            workers.result(workers.submit(time_out))


def test_workers_that_have_all_paused_are_not_waited_for_for_ever(cluster, monkeypatch):
    from distributed import Client, Status

    from redshank.pipeline.cluster.archives.cluster import connected

    def become(status, dask_worker):
        dask_worker.status = status

    monkeypatch.setattr("redshank.pipeline.cluster.archives.cluster._REJOIN_SECONDS", 0)
    with connected(cluster.address) as workers, Client(cluster.address, set_as_default=False) as client:
        client.run(become, Status.paused)
        with pytest.raises(RedshankError, match="every worker has paused"):
            workers.result(workers.submit(int))
        client.run(become, Status.running)


def test_another_version_is_refused(cluster, monkeypatch):
    monkeypatch.setattr("redshank.pipeline.cluster.archives.cluster.__version__", "0.0.1")
    with pytest.raises(RedshankError, match=r"the worker tcp://\S+ has Redshank"), on_cluster(cluster.address):
        pass


@pytest.mark.parametrize(
    "address", ["tcp://192.0.2.1:8786", "192.0.2.1:8786", "tcp://localhost.example:1", "ws://127.0.0.1:1", "127.0.0.1"]
)
def test_plain_text_is_refused_off_loopback(address):
    from redshank.pipeline.cluster.archives.cluster import checked_address

    with pytest.raises(UsageError, match="tls://"):
        checked_address(address)


def test_standard_input_and_a_missing_scheduler_are_refused(monkeypatch):
    monkeypatch.setattr("redshank.pipeline.cluster.archives.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(UsageError, match="standard input is a pipe"), on_cluster(address, start_run(["-"])):
            pass
        with pytest.raises(RedshankError, match="no Dask scheduler"), on_cluster(address):
            pass


def test_workers_that_are_killed_and_restarted_cost_nothing_and_none_at_all_is_an_error(cluster, story, monkeypatch):
    """Last in the file, as it uses the cluster up. The first workers all die, so only a new one can end the run."""
    settings = Settings(windows=WindowSettings(pane_rows=3000))
    run, first, restarted = start_run([story[1]], settings=settings), list(cluster.workers), []

    def interfere(_):
        if run.ledger.accounts[1].read and not restarted:
            first.pop().kill()
            restarted.append(cluster.start_worker())
        while run.ledger.accounts[3].read and first:
            first.pop().kill()

    run.onlooker = interfere
    with on_cluster(cluster.address, run):
        found = find_incidents(run, leads=True)
    assert [worker.poll() for worker in (*cluster.workers, *restarted)] == [-9, -9, -9, None]
    assert found and found == find_incidents(start_run([story[0]], settings=settings), leads=True)

    restarted[0].kill()
    restarted[0].wait()
    monkeypatch.setattr("redshank.pipeline.cluster.archives.cluster._JOIN_SECONDS", 0)
    with pytest.raises(RedshankError, match="no workers"), on_cluster(cluster.address):
        pass
