"""`/metrics` for Prometheus, and `/health` for whatever restarts or pages."""

import socket
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from threading import Thread

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from redshank.schema.errors import FileError, UsageError
from redshank.schema.health import SILENT_SECONDS, Health
from redshank.schema.places import Place

_WEEK = 7 * 86_400
_COUNTERS = {
    "packets": "Packets or datagrams read",
    "records": "NetFlow records or lines read",
    "dropped": "Packets or datagrams dropped by the kernel",
    "flows": "Flows that have ended",
    "errors": "Failed attempts to read, store or print",
}
_GAUGES = {
    "waiting_rows": "Rows read and not yet taken by the engine",
    "lag_seconds": "Since the last moment that is fully judged",
    "look_seconds": "What the last look took",
    "incidents": "Incidents that may still change",
    "hosts": "Hosts in the baseline",
    "learning": "From 0 to 1, at which the baseline starts to judge",
    "model_version": "Of the broker's models, the one in use",
}


class _Vitals(Collector):
    def __init__(self, health: Callable[[], Health]) -> None:
        self._health = health

    def collect(self) -> Iterator[Metric]:
        health = self._health()
        for family, helps in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES)):
            for name, text in helps.items():
                if (value := getattr(health, name)) is not None:
                    yield family(f"redshank_{name}", text, value)
        yield GaugeMetricFamily("redshank_troubles", "Things that are wrong at present", len(_faults(health)))
        yield GaugeMetricFamily("redshank_blocked", "Blocks that stand, dry runs included", health.blocking["blocked"])
        waiting = GaugeMetricFamily("redshank_outbox_waiting", "Incidents not yet sent", labels=["output"])
        for output in health.outputs:
            waiting.add_metric([output["name"]], output["waiting"])
        yield waiting
        if saved := health.checkpoint_at:
            yield GaugeMetricFamily("redshank_checkpoint_time_seconds", "Of the last checkpoint", saved.timestamp())
        if spent := health.spending:
            rate = spent["incidents"] * _WEEK / spent["seconds"]
            yield GaugeMetricFamily("redshank_anomalies_per_week", "Incidents from anomalies alone", rate)
            yield GaugeMetricFamily("redshank_budget_per_week", "False incidents allowed", spent["per_week"])


def _faults(health: Health) -> list[str]:
    return health.troubles + [f"{health.lag_seconds:.0f} s behind the input"] * (health.lag_seconds > SILENT_SECONDS)


class MetricsServer(ThreadingHTTPServer):
    """It binds when it is made, which may need root, and answers from `start` on."""

    health: Callable[[], Health]

    def __init__(self, address: str) -> None:
        if not (place := Place.parse(address, "127.0.0.1")):
            raise UsageError(f"--metrics: {address!r} is not PORT or HOST:PORT, such as 9464 or 0.0.0.0:9464")
        self.address_family = socket.AF_INET6 if ":" in place.host else socket.AF_INET
        try:
            super().__init__(place, _Handler)
        except (OSError, UnicodeError, TypeError) as error:
            raise FileError(address, f"cannot listen there ({getattr(error, 'strerror', error)})") from None
        self.registry = CollectorRegistry()

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # the HTTP server's own would ask DNS for our name

    def handle_error(self, request: object, client_address: object) -> None:
        """A client that hangs up is no news."""

    def start(self, health: Callable[[], Health]) -> str:
        """Returns the address."""
        self.health = health
        self.registry.register(_Vitals(health))
        ProcessCollector(registry=self.registry)
        Thread(target=self.serve_forever, name="metrics", daemon=True).start()
        return f"http://{Place(*self.socket.getsockname()[:2])}"


class _Handler(BaseHTTPRequestHandler):
    server: MetricsServer
    timeout = 10

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            self._answer(HTTPStatus.OK, generate_latest(self.server.registry), CONTENT_TYPE_LATEST)
        elif path == "/health":
            faults = _faults(self.server.health())
            status = HTTPStatus.SERVICE_UNAVAILABLE if faults else HTTPStatus.OK
            self._answer(status, "".join(f"{line}\n" for line in faults or ["ok"]).encode())
        else:
            self._answer(HTTPStatus.NOT_FOUND, b"try /metrics or /health\n")

    def log_message(self, *_: object, **__: object) -> None:
        """Scrapes would fill the log."""

    def _answer(self, status: HTTPStatus, body: bytes, kind: str = "text/plain; charset=utf-8") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)
