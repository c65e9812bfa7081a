import pytest

from redshank import RedshankError
from redshank.pipeline.watching.responder import Responder
from redshank.schema.settings import OutputSettings, Settings
from redshank.store.publishing import publish
from tests.support.incidents import spoofing, story
from tests.support.listeners import eventually, free_port, mail_server, mail_url, web_server


def test_a_slow_or_dead_output_stalls_nothing_and_loses_nothing(sqlite_store, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("redshank.respond.notifying.courier.pause_after", lambda _: 0)
    port, log = free_port(), tmp_path / "log"
    with web_server() as hook:
        hook.is_awake.clear()
        outputs = (
            OutputSettings("slow", f"{hook.url}/s3cret?rto=60", min_severity="critical", timeout_seconds=60),
            OutputSettings("dead", mail_url(port), min_severity="critical"),
            OutputSettings("log", file=str(log)),
        )
        with Responder(Settings(output=outputs), "here") as responder, responder.running(sqlite_store):
            publish(sqlite_store, "here", [story(), spoofing()])
            eventually(lambda: log.exists() and log.read_text().count("\n") == 2)
            assert eventually(lambda: list(responder.troubles))[0].startswith("cannot send to dead: Connection error")
            eventually(lambda: [each["waiting"] for each in responder.outputs()] == [1, 1, 0])
            hook.is_awake.set()
            with mail_server(port) as (_, inbox):
                eventually(lambda: inbox and hook.posts and not responder.troubles)
        assert (len(inbox), len(hook.posts)) == (1, 1)
    assert caplog.text.count("cannot send to dead") == 1
    assert not any(b"s3cret" in path.read_bytes() for path in sqlite_store.folder.iterdir() if path.is_file())


def test_stopping_sends_what_was_only_just_published(sqlite_store, tmp_path):
    settings = Settings(output=(OutputSettings("log", file=str(tmp_path / "log"), format="cef"),))
    with Responder(settings, "here") as responder, responder.running(sqlite_store):
        publish(sqlite_store, "here", [story()])
    assert (tmp_path / "log").read_text().count("CEF:0") == 1


@pytest.mark.parametrize(
    ("source", "cause"),
    [({"url_env": "REDSHANK_UNSET"}, "REDSHANK_UNSET holds no URL"), ({"url_file": "absent"}, "absent: No such file")],
)
def test_a_missing_secret_is_found_at_the_start(source, cause):
    with pytest.raises(RedshankError, match=cause):
        Responder(Settings(output=(OutputSettings("chat", **source),)), "here")
