import json
from threading import Event

import pytest

import redshank
from redshank import Settings
from redshank.lab.simulator import Office, Simulation, attacks
from redshank.lab.simulator.audit import record, server_log
from redshank.learn.model_file import save_model
from redshank.pipeline.analysis import find_incidents
from redshank.pipeline.run import start_run
from redshank.pipeline.trace_training import TraceSet, train_on_traces
from redshank.respond.formats import write_incidents
from redshank.respond.report import write_report
from redshank.schema.settings import AllowRule, WindowSettings
from redshank.sources.inputs import find_inputs

DAY, HOUR = 86_400, 3600


@pytest.fixture
def log(tmp_path):
    def write(events, name="audit.log"):
        (tmp_path / name).write_text("".join(events))
        return tmp_path / name

    return write


def trained(path):
    save_model(train_on_traces(TraceSet.read(find_inputs([path], Event())), "stide"), path.with_suffix(".model"))
    return path.with_suffix(".model")


def session(day, hour, programs):
    """Hours count from 08:00."""
    start = day * DAY + hour * HOUR
    return [
        record(start + n, start + n, "execve", f"/bin/{each}", start + n, "h", 1000) for n, each in enumerate(programs)
    ]


def week():
    return [event for day in range(6) for hour in (1, 4) for event in session(day, hour, ["vim", "git", "ls"])]


@pytest.mark.parametrize("pane_rows", [400_000, 1500])
def test_a_server_that_is_taken_over_is_named_with_its_calls(log, pane_rows):
    settings = Settings(windows=WindowSettings(pane_rows=pane_rows))
    assert not redshank.analyze(log(server_log("web1", 9000, 500)), settings=settings, leads=True)
    [incident] = redshank.analyze(log(server_log("web1", 9000, 500, 8000)), settings=settings)
    found = {each.detector: each.process for each in incident.evidence if not each.is_weak}
    run = found["call-sequences"]
    assert (run.host, run.program, run.pid, run.calls[3:6]) == ("web1", "nginx", 904, ("socket", "connect", "dup2"))
    assert found["launches"].program == "dash"


def test_too_little_is_said_to_be_so_and_a_model_needs_no_learning(log):
    short = log(server_log("web1", 60, 30, 50, seed=2))
    assert not find_incidents(run := start_run([short]), leads=True)
    assert any("only learnt from" in note for note in run.ledger.notes)
    model = trained(log(server_log("web1", 9000, 2000), "normal.log"))
    [incident] = redshank.analyze(short, model=model)
    assert {each.process.pid for each in incident.evidence} == {904}
    assert any("connect" in each.process.calls for each in incident.evidence)


def test_state_has_a_ceiling(log):
    events = (record(n, n, "read", f"/bin/p{n}", n) for n in range(300))
    find_incidents(run := start_run([log(events)], settings=Settings(windows=WindowSettings(max_state_rows=100))))
    assert run.ledger.losses["rows evicted from the full state of call-sequences"] == 600


@pytest.mark.parametrize(
    ("hour", "programs", "is_lead"),
    [(2, "ls", None), (2, "tar scp", None), (18, "ls", True), (2, "a b c d e f", True), (18, "tar scp shred", False)],
)
def test_a_user_is_raised_for_new_programs_at_an_odd_hour(log, hour, programs, is_lead):
    incidents = redshank.analyze(log(week() + session(6, hour, programs.split())), leads=True)
    assert [each.is_lead for each in incidents] == [is_lead] * (is_lead is not None)


def test_a_model_brings_the_users_habits(log):
    night = log(session(9, 18, ["tar", "scp", "shred"]))
    assert not redshank.analyze(night)
    [incident] = redshank.analyze(night, model=trained(log(week(), "week.log")), only="user-habits")
    assert (incident.kinds, incident.evidence[0].process.user) == (("unusual_user",), "1000")


@pytest.mark.parametrize(
    ("rule", "count"),
    [
        ({"program": ("nginx", "dash")}, 0),
        ({"program": ("cron",)}, 1),
        ({"source": ("10.0.0.9",)}, 0),
        ({"port": (22,)}, 1),
    ],
)
def test_allow_rules(log, rule, count):
    path = log(server_log("10.0.0.9", 9000, 500, 8000))
    assert len(redshank.analyze(path, settings=Settings(allow=(AllowRule(**rule),)))) == count


def test_host_and_network_evidence_meet_at_the_hosts_address(log, tmp_path):
    office = Office(seed=1, hosts=5, hours=3)
    server, flows = office.file_server, tmp_path / "flows.parquet"
    Simulation([attacks.port_scan(office, server, office.workstations[:2], start=8200)]).write_flows(flows)
    [alone] = redshank.analyze(flows)
    for node, options in [
        (server, {}),
        ("", {"host": server}),
        ("Web1", {"settings": Settings(hosts={"web1": ("10.99.0.1", server)})}),
    ]:
        [incident] = redshank.analyze(flows, log(server_log(node, 9000, 500, 8000)), **options)
        assert {"port_scan", "unusual_process"} <= set(incident.kinds)
        assert incident.score > alone.score
    assert len(find_incidents(run := start_run([flows, log(server_log("web1", 9000, 500, 8000))]))) == 2
    assert any("no address is known for web1" in note and "--host" not in note for note in run.ledger.notes)


def test_every_output_keeps_log_text_as_text_and_needs_no_times(log, tmp_path):
    normal = log((f"{pid} {call}\n" for pid in range(40) for call in [1, 2, 3] * 10), "normal")
    run = start_run([log(f"5 {call}\n" for call in [1, 2, 3, 3, 9, 1] * 5)], host="<script>\x1b[2J")
    incidents = find_incidents(run, model=trained(normal))
    for name in ("text", "json", "eve", "ecs", "ocsf", "cef"):
        write_incidents(incidents, name, tmp_path / name)
        assert "3 x2, 9" in (text := (tmp_path / name).read_text())
        assert "\x1b" not in text
    assert "no time recorded" in (tmp_path / "text").read_text()
    assert json.loads((tmp_path / "json").read_text())["evidence"][0]["process"]["pid"] == 5
    write_report(incidents, run.ledger, tmp_path / "page.html")
    assert "&lt;script&gt;" in (page := (tmp_path / "page.html").read_text())
    assert "<script>" not in page


def test_real_audit_logs_raise_nothing(data):
    assert not find_incidents(start_run([data / "tables/auditd"]))
