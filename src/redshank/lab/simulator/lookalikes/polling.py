"""Like beacons: software that calls the same server again and again."""

from .. import messages
from ..addresses import public_ipv4
from ..conversations import UDP, Outcome, conversations
from ..office import Office
from ..simulation import Scene, harmless
from ..sites import made_up_sites, outside_site


def ntp(office: Office) -> Scene:
    """Every host polls one of four time servers, more regularly than any beacon."""
    client, start = office.timer([*office.workstations, *office.servers], period=1024, jitter=0.002)
    return harmless(
        conversations(
            office.rng,
            client,
            public_ipv4(office.lasting, 4)[client % 4],
            start=start,
            proto=UDP,
            server_port=123,
            request=messages.NTP_REQUEST,
            response=messages.NTP_RESPONSE,
        )
    )


def update_checks(office: Office) -> Scene:
    """Everyone's system asks for updates every half hour, and a third of the hosts' antivirus every ten minutes."""
    system, antivirus = (
        outside_site(office.lasting, name) for name in ("updates.system.example", "sync.antivirus.example")
    )
    return harmless(
        office.fetch(system, *office.timer([*office.workstations, *office.servers], 1800, 0.1), response_bytes=2200),
        office.fetch(antivirus, *office.timer(office.workstations[::3], 600, 0.01), tls=False, response_bytes=300),
    )


def syn_retries(office: Office) -> Scene:
    """Someone tries a dead server a few times, and each SYN is sent again after 1, 2 and 4 seconds."""
    start = office.moment() + office.rng.uniform(10, 90, 4).cumsum()
    return harmless(
        office.fetch(made_up_sites(office.rng, 1), office.someone(), start, outcome=Outcome.UNANSWERED, tries=4)
    )


def telemetry(office: Office, period: float = 300, program: str = "drawingtool") -> Scene:
    """A program that only one person has sends its maker whatever has happened since the last report."""
    client, start = office.timer(office.owner(), period, jitter=0.01)
    maker, events = (
        outside_site(office.lasting, f"telemetry.{program}.example"),
        office.sizes(1500, len(start), spread=0.8),
    )
    return harmless(office.fetch(maker, client, start, request_bytes=events, response_bytes=180))


def uptime_monitor(office: Office, period: float = 60) -> Scene:
    """An outside service checks that the mail server, which the world also uses, still greets it."""
    prober, start = office.timer(public_ipv4(office.lasting, 1), period, jitter=0.01)
    return harmless(
        conversations(
            office.rng,
            prober,
            office.mail_server,
            start=start,
            server_port=25,
            server_first=True,
            request=b"QUIT\r\n",
            response=b"220 mail.example ESMTP\r\n",
            exchanges=1,
            response_bytes=15,
        )
    )
