"""How fast one engine empties a stream that three sensors have filled, and what a flow costs on the wire.

These are rates and not times, so the suite prints its own table. It needs nats-server.
"""

import asyncio
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import polars as pl

from redshank.pipeline.cluster.broker.access import find_access
from redshank.pipeline.cluster.broker.subjects import data_subject
from redshank.pipeline.cluster.broker.wire import Body, Kind, Stamp, pack_rows
from redshank.pipeline.run import start_run
from redshank.schema.tables import join_batches

from .. import inputs
from ..measure import CommandError, Comparison

_REDSHANK = str(Path(sys.executable).with_name("redshank"))
_SENSORS, _COPIES, _MESSAGE_ROWS, _PATIENCE = 3, 3, 10_000, 120
_SHARES = {"1/1": "The only engine", "1/4": "The first of four", "2/4": "The second of four"}
_SETTINGS = "[watch]\ngrace_seconds = 1\n"  # or it would wait two minutes for further sensors


def comparisons(folder: Path) -> Iterator[Comparison]:
    if not shutil.which("nats-server"):
        print("### The broker\n\nNot run: it needs nats-server.\n")
        return
    flows = _flows(inputs.backbone(folder))
    with tempfile.TemporaryDirectory() as scratch, _broker(Path(scratch)) as address:
        size = asyncio.run(_fill(address, flows))
        print(f"### {len(flows):,} flows from {_SENSORS} sensors, at {size / len(flows):.1f} bytes each on the wire\n")
        print("| Engine | Flows a second | CPU a flow (µs) | Memory (MB) |\n|---|--:|--:|--:|")
        for share, label in _SHARES.items():
            seconds, cpu, memory = _drain(address, share, len(flows), Path(scratch))
            print(
                f"| {label} | {len(flows) / seconds:,.0f} | {1e6 * cpu / len(flows):.2f} | {memory:,.0f} |", flush=True
            )
        stored = sum(path.stat().st_size for path in Path(scratch, "1-1").rglob("*.parquet"))
    print(f"\nA stored flow takes {stored / len(flows):.1f} bytes.\n")
    yield from ()


def _flows(capture: Path) -> pl.DataFrame:
    """The capture's, several times over, one after the other."""
    flows = join_batches(list(start_run([capture]).batches()))["flows"].sort("end")
    span = flows.select(pl.max("end") - pl.min("start")).item()
    return pl.concat(flows.with_columns(pl.col("start", "end") + copy * span) for copy in range(_COPIES))


async def _fill(address: str, flows: pl.DataFrame) -> int:
    """Returns the bytes of all messages. Each sensor sees a third of the flows, and is always a little behind."""
    from redshank.pipeline.cluster.broker.connection import connect, ensure_stream

    client = await connect(find_access(address, None))
    stream, size, number = await ensure_stream(client), 0, 0
    for number, rows in enumerate(flows.iter_slices(_SENSORS * _MESSAGE_ROWS), 1):
        for sensor in range(_SENSORS):
            [body] = pack_rows("flows", rows.gather_every(_SENSORS, sensor))
            data = body.stamped(Stamp(1, number, rows["end"].to_physical()[0]))
            await stream.publish(data_subject(f"sensor{sensor}"), data)
            size += len(data)
    for sensor in range(_SENSORS):
        await stream.publish(data_subject(f"sensor{sensor}"), Body(Kind.ENDED).stamped(Stamp(1, number + 1, 0)))
    await asyncio.sleep(1.1)  # the merge moves on with the broker's clock
    await stream.publish(data_subject("sensor0"), Body(Kind.ENDED).stamped(Stamp(1, number + 2, 0)))
    await client.close()
    return size


def _drain(address: str, share: str, flows: int, scratch: Path) -> tuple[float, float, float]:
    """Seconds and CPU seconds from the engine's first word until it has judged and stored all and gone; and MB."""
    (scratch / "settings.toml").write_text(_SETTINGS)
    store, port = scratch / share.replace("/", "-"), _free_port()
    options = {"broker": address, "store": store, "share": share, "metrics": port, "config": scratch / "settings.toml"}
    command = [_REDSHANK, "engine", *(f"--{name}={value}" for name, value in options.items())]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as engine:
        try:
            if not any(line.startswith("Watching") for line in engine.stderr or ()):
                raise CommandError("the engine did not start")
            began, cpu_before = time.perf_counter(), _metric(port, "process_cpu_seconds_total")
            while _metric(port, "redshank_flows_total") < flows:
                if time.perf_counter() - began > _PATIENCE:
                    raise CommandError("the engine did not take every flow")
                time.sleep(0.1)
            memory = int(Path(f"/proc/{engine.pid}/status").read_text().split("VmHWM:")[1].split()[0])
        finally:
            engine.terminate()
        _, status, usage = os.wait4(engine.pid, 0)
    if status:
        raise CommandError("the engine failed")
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime - cpu_before, memory / 1e3


def _metric(port: int, name: str) -> float:
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as page:
        return float(re.findall(rf"^{name} (\S+)", page.read().decode(), re.MULTILINE)[0])


@contextmanager
def _broker(scratch: Path) -> Iterator[str]:
    port = _free_port()
    command = ["nats-server", "-js", "-sd", str(scratch), "-a", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            if not any("Server is ready" in line for line in server.stderr or ()):
                raise CommandError("nats-server did not start")
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
