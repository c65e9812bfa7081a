"""One attack of each kind, modest in size and undisguised. No two have the same source."""

from benchmarks.evasion.trial import HOSTS
from redshank.lab.simulator import Office, Scene, attacks
from redshank.lab.simulator.sites import outside_site

START = 3 * 3600  # by when the detectors know what is usual
_PORTS = range(1, 201)


def plain_attacks(seed: int) -> dict[str, Scene]:
    """By name. Scans and guesses come both from inside and from outside, as detectors treat the two differently."""
    office = Office(seed, HOSTS, hours=4)
    inside, outside = iter(office.workstations), (f"198.18.{number}.10" for number in range(256))
    server, peers = office.mail_server, office.workstations[-6:]
    controller, receiver = (outside_site(office.rng, f"cdn.{name}.example") for name in ("quietpond", "stillwater"))
    scenes = {
        "port_scan": attacks.port_scan(office, next(outside), [server], ports=_PORTS),
        "port_scan, inside": attacks.port_scan(office, next(inside), [office.printer], ports=_PORTS),
        "host_sweep": attacks.host_sweep(office, next(outside), port=22),
        "host_sweep, inside": attacks.host_sweep(office, next(inside), port=3389),
        "flood": attacks.syn_flood(office, next(outside), office.backup_server, seconds=10),
        "slow_dos": attacks.slow_dos(office, next(outside), server, seconds=300),
        "password_guessing": attacks.password_guessing(office, next(outside), server, succeeds=False),
        "password_guessing, inside": attacks.password_guessing(office, next(inside), server, succeeds=False),
        "beacon": attacks.beacon(office, next(inside), controller, start=60, period=(office.seconds - 60) / 240),
        "dns_tunnel": attacks.dns_tunnel(office, next(inside), queries=200),
        "generated_domains": attacks.generated_domains(office, next(inside)),
        "exfiltration": attacks.exfiltration(office, next(inside), receiver, megabytes=100, pieces=100),
        "lateral_movement": attacks.lateral_movement(office, next(inside), peers),
        "arp_spoofing": attacks.arp_spoofing(office, next(inside), peers[0]),
        "malformed": attacks.malformed(office, next(outside), office.resolver),
    }
    return {name: scene.delayed(START) for name, scene in scenes.items()}
