"""Chromium against a real `redshank console`. No page may ask another host, break its policy or log an error."""

from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest
from playwright.sync_api import expect

from redshank.schema.settings import AllowRule
from redshank.schema.stored import Figure, HostProfile, Sensor
from redshank.schema.wording import printable
from redshank.store.hosts import save_profiles
from redshank.store.publishing import publish
from redshank.store.sensors import save_sensor
from redshank.store.verdicts import give_verdict
from tests.support.consoles import PASSWORD
from tests.support.evidence import MIDNIGHT, evidence
from tests.support.incidents import HOSTILE, hostile, incident, story
from tests.support.queues import add, scan, scan_id, statuses, watch
from tests.support.stored_flows import steady_flows, store_flows

SELECTED = ".entry[aria-current]"
expect.set_options(timeout=15_000)


@pytest.fixture
def page(browser, console, sqlite_store):
    """Logged in as ana, through the link of the first start."""
    running, requests, complaints = console(sqlite_store), [], []
    page = browser.new_page(base_url=running.url, viewport={"width": 1300, "height": 800})
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.goto(running.link)
    for field, value in {"name": "ana", "password": PASSWORD, "again": PASSWORD}.items():
        page.fill(f"[name={field}]", value)
    page.keyboard.press("Enter")
    expect(page.locator("#live")).to_have_text("Live")
    yield page
    page.close()
    assert complaints == []
    assert all(url.startswith(running.url) for url in requests)


def expect_selected(page, number):
    expect(page.locator(SELECTED)).to_have_id(f"i{scan_id(number)}")


def open_by_key(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def test_triage_by_keyboard_while_the_queue_changes(page, sqlite_store):
    page.get_by_label("Log out").click()
    page.fill("[name=name]", "ana")
    page.fill("[name=password]", PASSWORD)
    open_by_key(page, "Enter")
    expect(page.locator(".empty")).to_contain_text("No incidents yet")

    add(sqlite_store, scan(2), scan(3), scan(4), scan(5, source="10.0.2.4"))
    expect_selected(page, 2)
    page.keyboard.type("jjk")
    expect(page.locator("#preview")).to_contain_text("10.0.2.3")
    add(sqlite_store, scan(1))
    publish(sqlite_store, f"sensor-{scan_id(3)}", [])
    expect(page.locator(".entry").first).to_have_id(f"i{scan_id(1)}")
    expect(page.locator(f"{SELECTED}.is-gone .title")).to_be_focused()
    expect_selected(page, 3)

    page.keyboard.type("jcb")  # faster than the server answers
    expect(page.locator("#toast")).to_contain_text("Marked benign")
    expect(page.locator(f"#i{scan_id(5)}")).to_have_count(0)
    assert statuses(sqlite_store, 1, 2, 4, 5) == ["open", "open", "confirmed", "benign"]
    page.keyboard.press("u")
    expect_selected(page, 5)
    assert statuses(sqlite_store, 4, 5) == ["confirmed", "open"]

    open_by_key(page, "Enter")
    page.get_by_label("Note").type("our scanner\n")
    page.keyboard.press("Escape")
    open_by_key(page, "b")
    expect(page.locator("#verdict .events li").first).to_contain_text("our scanner")
    expect(page.locator("#offer [role=alert]")).to_contain_text("1 confirmed incident")
    page.get_by_label("Allow it all the same").check()
    with page.expect_navigation():
        page.get_by_text("Add this rule").click()
    expect(page.locator(".notice")).to_contain_text("port_scan from 10.0.2.4 to 10.0.0.9")
    open_by_key(page, "u")
    expect(page.locator(".notice")).to_have_count(0)
    expect(page.locator("#verdict .events li").first).to_contain_text("Undone by ana")

    open_by_key(page, "q")
    expect_selected(page, 5)
    page.keyboard.type("?c")
    expect(page.locator("#help")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.type("/scan 10.0.2.2")
    open_by_key(page, "Enter")
    expect(page.locator(".entry")).to_have_count(1)
    assert statuses(sqlite_store, 5) == ["open"]


def test_hostile_text_stays_text_and_pages_fit_a_telephone_in_either_theme(page, sqlite_store):
    add(sqlite_store, incident(*hostile().evidence, evidence(hour=0), names=hostile().names), replace(story(), id="a1"))
    store_flows(sqlite_store, steady_flows(3).with_columns(server_name=pl.lit(HOSTILE)))
    figures = (Figure("peers", "", (9, 9), (1, 1), (3, 30)),)
    facts = {"role": "client", "hours": 1, "is_learning": False, "as_of": MIDNIGHT, "figures": figures}
    save_profiles(sqlite_store, "a", [HostProfile(address="10.0.0.7", name=HOSTILE, **facts)])
    facts = {"started_at": MIDNIGHT, "seen_at": datetime.now(UTC), "is_running": False}
    save_sensor(sqlite_store, Sensor(origin="a", kind="analyze", source=HOSTILE, **facts))
    rule = AllowRule(source=("10.9.9.9",))
    give_verdict(sqlite_store, "a1", "benign", "ana", HOSTILE, rules=[rule])
    save_sensor(sqlite_store, watch("gate", troubles=[HOSTILE]))

    page.reload()
    expect(page.locator("#ailing")).to_be_visible()
    expect(page.locator("#preview")).to_contain_text(printable(HOSTILE))
    page.locator("#preview a.party", has_text="=cmd").last.click()
    expect(page.locator(".entry")).to_have_count(1)
    page.set_viewport_size({"width": 360, "height": 700})
    for path in (page.url, "/", "/hosts", "/hosts?name=10.0.0.7", "/rules", "/health", "/incidents/a1", "/incidents/0"):
        page.goto(path)
        assert printable(HOSTILE) in page.text_content("main"), path
        assert page.locator("main :is(script, img)").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    page.get_by_text("Flows behind it").click()
    expect(page.locator(".records td:last-child")).to_have_text([printable(HOSTILE)] * 3)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_text("Copy filter").last.click()
    expect(page.locator("#toast")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "host 10.0.0.7"

    dark, light, body = "rgb(18, 22, 28)", "rgb(245, 246, 248)", page.locator("body")
    page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", dark)
    page.get_by_label("Light or dark").click()
    page.reload()
    expect(body).to_have_css("background-color", light)
