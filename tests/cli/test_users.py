import pytest
from click.testing import CliRunner

from redshank.cli import redshank
from redshank.store import StoreError, credentials
from redshank.store.accounts import AccountError, User
from tests.support.consoles import PASSWORD


@pytest.fixture
def run(sqlite_store, quick_hashing):
    def invoke(words, typed=""):
        result = CliRunner().invoke(redshank, [*words.split(), "--store", sqlite_store.name], typed, None, False)
        assert result.exit_code == 0, result.output
        return result.stdout.split()

    return invoke


def test_a_user_from_first_to_last(run, sqlite_store):
    run("users add Ana", f"{PASSWORD}\n")
    assert run("users list") == ["ana", "viewer"]
    run("users role ana analyst")
    session = credentials.log_in(sqlite_store, "ana", PASSWORD)
    assert credentials.session_user(sqlite_store, session) == User("ana", "analyst")
    run("users password ana", "another long password")
    assert credentials.log_in(sqlite_store, "ana", "another long password")
    assert not credentials.session_user(sqlite_store, session)
    (link,) = run("users link ana --public-url https://ids.example.com/")
    assert credentials.find_link(sqlite_store, link.removeprefix("https://ids.example.com/welcome?key=")).name == "ana"
    run("users remove ana")
    assert run("users list") == []


def test_a_token_is_shown_once(run, sqlite_store):
    (token,) = run("tokens create siem --role analyst")
    assert credentials.token_user(sqlite_store, token).is_analyst
    listed = run("tokens list")
    assert (listed[:2], token in listed) == (["siem", "analyst"], False)
    run("tokens revoke siem")
    assert run("tokens list") == []


def test_mistakes_are_named(run, tmp_path):
    mistakes = {
        "users add ana": "12 to 256 characters",
        "users add token:ana": "a name is",
        "users remove bob": "no user named bob",
        "users link bob": "no user named bob",
        "tokens revoke siem": "no token named siem",
    }
    for words, said in mistakes.items():
        with pytest.raises(AccountError, match=said):
            run(words, "short")
    with pytest.raises(StoreError, match="no store here"):
        CliRunner().invoke(redshank, ["users", "list", "--store", str(tmp_path / "none")], catch_exceptions=False)
