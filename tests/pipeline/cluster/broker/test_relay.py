"""From a heartbeat to the health page, and from its forms to the sensor's subject."""

import asyncio
import json
import time

from redshank.pipeline.cluster.broker.access import find_access
from redshank.pipeline.cluster.broker.relay import Relay
from redshank.pipeline.cluster.broker.wire import Heartbeat
from redshank.store.wishes import list_wishes


def beat(**fields):
    return {"north": (Heartbeat(**{"can_filter": True} | fields), time.time_ns() // 1000)}


def test_a_wish_is_said_after_each_heartbeat_until_one_shows_it(broker, sqlite_store, analyst):
    relay = Relay(find_access(broker.url, None), sqlite_store)

    async def work(client):
        heard = await client.subscribe("redshank.control.north")

        async def said(heartbeats):
            await client.flush()
            await asyncio.to_thread(relay.pass_on, heartbeats, {"north": ["its clock is 9 s slow"]})
            await client.flush()
            return [json.loads((await heard.next_msg()).data) for _ in range(heard.pending_msgs)]

        assert await said(first := beat(source="<b>eth0</b>")) == []
        assert analyst.post("/sensors/north/filter", data={"capture_filter": " tcp[0] <1 "}).status_code == 303
        assert analyst.post("/sensors/north/pause", data={"is_paused": "True"}).status_code == 303
        page = analyst.get("/health").text
        assert all(words in page for words in ("Not yet heard", "&lt;b&gt;eth0", "tcp[0] &lt;1", "9 s slow", "Resume"))
        wish = {"is_paused": True, "capture_filter": "tcp[0] <1"}
        assert [await said(each) for each in (first, first, beat())] == [[wish], [], [wish]]
        assert await said(beat(is_paused=True, wished_filter="tcp[0] <1")) == []

    broker.run(work)
    page = analyst.get("/health").text
    assert "Paused" in page and "Not yet heard" not in page


def test_only_an_analyst_and_only_a_sound_wish(sqlite_store, analyst, viewer):
    heartbeats = beat() | {"logs": beat(can_filter=False)["north"]}
    Relay(find_access("127.0.0.1", None), sqlite_store).pass_on(heartbeats, {})
    assert viewer.post("/sensors/north/pause", data={"is_paused": "True"}).status_code == 403
    assert "/sensors/north" not in viewer.get("/health").text
    for name, text in [("north", "tcp\0"), ("north", "a\nb"), ("north", "x" * 1001), ("logs", "tcp"), ("west", "tcp")]:
        assert analyst.post(f"/sensors/{name}/filter", data={"capture_filter": text}).status_code == 400
    assert list_wishes(sqlite_store) == {}
