from tests.support.listeners import free_port, mail_server


def test_a_test_message_goes_to_every_output_and_failures_are_named(cli, tmp_path):
    (config := tmp_path / "settings.toml").write_text(f"""
        [[output]]
        name = "dead"
        url = "json://127.0.0.1:{free_port()}/s3cret"
        [[output]]
        name = "mail"
        url_env = "MAIL_URL"
        min_severity = "critical"
    """)
    with mail_server() as (url, inbox):
        done = cli("notify", "--config", config, env={"MAIL_URL": url})
    failed, sent = done.stdout.splitlines()
    assert (done.returncode, sent, done.stderr) == (1, "mail: sent", "")
    assert failed.startswith("dead: failed: ")
    assert "s3cret" not in failed
    assert [mail["Subject"] for mail in inbox] == ["Redshank, low: This is a test message"]
