import io
import json
import logging
import re
import resource
import signal
import socket
from dataclasses import replace

import pytest

from redshank import RedshankError
from redshank.respond.notifying.channel import DeliveryError
from redshank.respond.notifying.messages import compose
from redshank.respond.notifying.outputs import Output
from redshank.schema.settings import OutputSettings
from tests.support.evidence import evidence
from tests.support.incidents import HOSTILE, hostile, incident, story
from tests.support.listeners import free_port, mail_server, web_server

CHATTY = "@everyone <!channel> <@U1> [pay](http://evil.example) `x` *y* _z_ =?utf-8?q?=0A?=\r\nBcc: a@evil.example"


def output(**settings):
    return Output(OutputSettings(name="it", **settings))


def test_an_output_wants_a_least_severity_and_any_of_its_kinds():
    picky = output(syslog="/nowhere", min_severity="high", kinds=("beacon", "flood"))
    assert picky.wants(story())
    assert not picky.wants(replace(story(), severity="medium"))
    assert not picky.wants(incident(evidence()))


def test_mail_is_plain_text_whose_headers_traffic_cannot_touch():
    with mail_server() as (url, inbox):
        mail = output(url=url, console_url="https://ids.example.com/")
        mail.send([story()])
        mail.send([incident(evidence(target=CHATTY + HOSTILE))])
    plain, attacked = inbox
    assert plain["Subject"].startswith("Redshank, critical: 10.0.0.7 scanned 1,000 ports")
    assert "https://ids.example.com/incidents/0123456789ab" in plain.get_content()
    assert (attacked.keys(), attacked.get_content_type()) == (plain.keys(), "text/plain")
    assert attacked["Subject"].isprintable()
    assert all(line.isprintable() and "<" not in line for line in attacked.get_content().splitlines())


@pytest.mark.parametrize("count", [1, 400])
def test_chat_gets_no_mention_markup_or_link(count):
    subject, body = compose([incident(evidence(target=CHATTY))] * count, "")
    for text in (subject, body):
        assert not re.search(r"[<>@`*]|\]\(|http://|evil\.example|=\?|\b_", text)
    assert r"\x40everyone" in body
    assert len(subject + body) < 2000


def test_a_webhook_can_take_json():
    with web_server() as server:
        output(url=server.url, format="json").send([hostile(), story()])
    (post,) = server.posts
    assert "<" not in post["message"]
    assert [json.loads(line)["targets"][0] for line in post["message"].splitlines()] == [HOSTILE, "10.0.0.9"]


def test_secrets_stay_out_of_errors_and_logs(caplog, monkeypatch, tmp_path):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(log := io.StringIO())])  # as the command has
    with web_server() as server:
        server.status = 403
        monkeypatch.setenv("HOOK", server.url.replace("//", "//bot:s3cret@") + "/s3cret?+Key=s3cret")
        (tmp_path / "url").write_text(f"json://127.0.0.1:{free_port()}/s3cret\n")
        for settings, cause in (({"url_env": "HOOK"}, "403"), ({"url_file": str(tmp_path / "url")}, "onnection")):
            with pytest.raises(DeliveryError, match=cause) as failure:
                output(**settings).send([story()])
            assert "s3cret" not in str(failure.value)
    with pytest.raises(RedshankError, match=r"^output 'it': Apprise cannot use its URL[^3]*$"):
        output(url="nosuch://s3cret")
    assert "s3cret" not in log.getvalue() + repr(OutputSettings(url="s3cret"))


def test_a_service_that_hangs_times_out():
    with web_server() as server, pytest.raises(DeliveryError):
        server.is_awake.clear()
        output(url=server.url, timeout_seconds=0.1).send([story()])


@pytest.mark.parametrize("form", ["cef", "json"])
@pytest.mark.parametrize("transport", ["udp", "tcp", "local", "local stream"])
def test_syslog_gets_one_whole_line_for_each_incident(tmp_path, transport, form):
    is_stream, is_local = transport in ("tcp", "local stream"), "local" in transport
    huge = incident(*[evidence(targets=tuple(f"host-{number}.example.com" for number in range(100)))] * 12)
    family, place = (socket.AF_UNIX, str(tmp_path / "log")) if is_local else (socket.AF_INET, ("127.0.0.1", 0))
    with socket.socket(family, socket.SOCK_STREAM if is_stream else socket.SOCK_DGRAM) as server:
        server.bind(place)
        if is_stream:
            server.listen()
        address = place if is_local else f"{transport}://127.0.0.1:{server.getsockname()[1]}"
        output(syslog=address, format=form).send([hostile(), huge])
        if is_stream:
            with server.accept()[0] as connection, connection.makefile("rb") as stream:
                lines = stream.read().split(b"\n")[:-1]
        else:
            lines = [server.recv(65536), server.recv(65536)]
    header = r"<131>redshank: " if is_local else r"<131>1 \S+Z \S+ redshank - - - "
    bodies = [re.fullmatch(f"{header}(.*)", line.decode())[1] for line in lines]
    assert [body.isprintable() and len(body) < 8000 for body in bodies] == [True, True]
    assert all(json.loads(body)["id"] if form == "json" else body.startswith("CEF:0|Redshank|") for body in bodies)


@pytest.mark.parametrize("transport", ["udp", "tcp"])
def test_a_closed_syslog_port_is_a_failure(transport):
    with pytest.raises(DeliveryError, match="refused"):
        output(syslog=f"{transport}://127.0.0.1:{free_port()}").send([story()])


def test_a_file_is_private_and_a_full_disk_leaves_no_half_line(tmp_path):
    path = tmp_path / "incidents.json"
    (log := output(file=str(path))).send([hostile()])
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 100, limits[1]))
    try:
        with pytest.raises(DeliveryError, match="too large"):
            log.send([story()])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    log.send([story()])
    assert [json.loads(line)["severity"] for line in path.read_text().splitlines()] == ["high", "critical"]
    path.rename(tmp_path / "rotated")
    log.send([story()])
    assert (path.read_text().count("\n"), path.stat().st_mode & 0o777) == (1, 0o600)
