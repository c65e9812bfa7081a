"""What a captured host sends to its controller."""

from ..conversations import Outcome, conversations
from ..office import Office
from ..simulation import Scene, attack
from ..sites import Sites
from ..table import Array


def exfiltration(
    office: Office,
    source: str,
    receiver: Sites,
    *,
    megabytes: float = 100,
    pieces: int = 1,
    port: int = 443,
    start: float = 60,
    seconds: float = 300,
) -> Scene:
    """An upload over TLS, in `pieces` connections spread over about `seconds`."""
    uploads = office.fetch(
        receiver,
        source,
        office.paced(start, pieces / seconds, pieces),
        server_port=port,
        request_bytes=int(megabytes * 1e6 / pieces),
        response_bytes=200,
        rate=2 * megabytes * 1e6 / seconds,
    )
    return attack("exfiltration", source, receiver.address_and_name(), uploads)


def beacon(
    office: Office,
    source: str,
    controller: Sites,
    *,
    period: float = 60,
    jitter: float = 0.3,
    missed: float = 0.0,
    tls: bool = True,
    port: int | None = None,
    outcome: Outcome = Outcome.COMPLETED,
    start: float = 60,
) -> Scene:
    """Small check-ins until the simulation ends, each `period` apart give or take the share `jitter`.

    The share `missed` of them never happens. With a failing `outcome`, the controller is gone and the calls go on.
    """
    times = _beats(office, start, period, jitter)
    if missed:
        times = times[office.rng.random(len(times)) >= missed]
    check_ins = office.fetch(
        controller,
        source,
        times,
        tls=tls,
        server_port=port or (443 if tls else 80),
        outcome=outcome,
        tries=3 if outcome == Outcome.UNANSWERED else 1,
        request_bytes=office.rng.integers(280, 320, len(times)),
        response_bytes=office.rng.integers(120, 160, len(times)),
    )
    return attack("beacon", source, controller.address_and_name(), check_ins)


def inbound_beacon(
    office: Office,
    source: str,
    target: str,
    *,
    period: float = 60,
    jitter: float = 0.1,
    port: int = 4444,
    start: float = 60,
) -> Scene:
    """An outside controller polls a back door that listens on one of the office's hosts."""
    times = _beats(office, start, period, jitter)
    replies = office.rng.integers(150, 200, len(times))
    polls = conversations(
        office.rng, source, target, start=times, server_port=port, exchanges=1, request_bytes=96, response_bytes=replies
    )
    return attack("beacon", source, [target], polls)


def _beats(office: Office, start: float, period: float, jitter: float) -> Array:
    return office.paced(start, 1 / period, max(1, int((office.seconds - start) / period)), jitter)
