from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from redshank.store import accounts, credentials
from redshank.store.accounts import AccountError, User
from redshank.store.tables import metadata
from tests.support.consoles import PASSWORD

DAY = timedelta(1)


def test_no_secret_is_stored(store):
    accounts.add_user(store, "ana", "analyst", PASSWORD)
    secrets = [credentials.log_in(store, " Ana", PASSWORD), credentials.create_link(store, "ana")]
    secrets += [credentials.create_token(store, "siem", "viewer", DAY), PASSWORD]
    with store.reading() as connection:
        everything = str([connection.execute(table.select()).all() for table in metadata.sorted_tables])
    assert "$argon2id$v=19$m=65536,t=3" in everything
    assert not any(secret in everything for secret in secrets)


def test_removal_ends_sessions_and_links_even_if_the_name_returns(store, quick_hashing):
    accounts.add_user(store, "ana", "analyst", PASSWORD)
    session, link = credentials.log_in(store, "ana", PASSWORD), credentials.create_link(store, "ana")
    assert credentials.session_user(store, session) == User("ana", "analyst")
    accounts.remove_user(store, "ana")
    accounts.add_user(store, "ana", "viewer", PASSWORD)
    assert (credentials.session_user(store, session), credentials.find_link(store, link)) == (None, None)


def test_a_link_ends_when_replaced_needless_or_old(store, quick_hashing, monkeypatch):
    first, second = credentials.create_link(store), credentials.create_link(store)
    assert [bool(credentials.find_link(store, each)) for each in (first, second)] == [False, True]
    accounts.add_user(store, "ana", "analyst", PASSWORD)
    assert not credentials.find_link(store, second)
    monkeypatch.setattr(credentials, "LINK_LIFE", timedelta())
    assert not credentials.spend_link(store, credentials.create_link(store), "bob", PASSWORD)


def test_of_many_who_use_a_link_at_once_one_gets_in(store, quick_hashing):
    link = credentials.create_link(store)
    with ThreadPoolExecutor(4) as pool:
        sessions = list(pool.map(lambda name: credentials.spend_link(store, link, name, PASSWORD), "abcd"))
    assert sum(map(bool, sessions)) == len(accounts.list_users(store)) == 1


def test_a_token_works_until_it_expires_or_is_revoked(store):
    token = credentials.create_token(store, "siem", "viewer", DAY)
    assert credentials.token_user(store, token) == User("token:siem", "viewer")
    assert not credentials.find_link(store, token)
    assert not credentials.token_user(store, credentials.create_token(store, "old", "viewer", -DAY))
    assert [bool(each.used_at) for each in credentials.list_tokens(store)] == [False, True]
    with pytest.raises(AccountError, match="already a token"):
        credentials.create_token(store, "siem", "analyst", DAY)
    credentials.revoke_token(store, "siem")
    assert not credentials.token_user(store, token)


def test_a_login_that_a_new_password_overtakes_fails(sqlite_store, quick_hashing, monkeypatch):
    accounts.add_user(sqlite_store, "ana", "analyst", PASSWORD)
    proven = accounts.proven_hash(sqlite_store, "ana", PASSWORD)
    accounts.set_password(sqlite_store, "ana", "another long password")
    monkeypatch.setattr(accounts, "proven_hash", lambda *_: proven)
    assert not credentials.log_in(sqlite_store, "ana", PASSWORD)
