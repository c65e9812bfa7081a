"""What a captured host sends to its controller."""

from ..office import Office
from ..simulation import Scene, attack
from ..sites import Sites


def beacon(
    office: Office,
    source: str,
    controller: Sites,
    *,
    period: float = 60,
    jitter: float = 0.3,
    port: int = 443,
    start: float = 60,
) -> Scene:
    """Small TLS check-ins until the simulation ends, each `period` apart give or take the share `jitter`."""
    count = max(1, int((office.seconds - start) / period))
    check_ins = office.fetch(
        controller,
        source,
        office.paced(start, 1 / period, count, jitter),
        server_port=port,
        request_bytes=office.rng.integers(280, 320, count),
        response_bytes=office.rng.integers(120, 160, count),
    )
    return attack("beacon", source, controller.address_and_name(), check_ins)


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
