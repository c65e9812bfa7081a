import json

import pytest

from redshank.lab.simulator import Office, Simulation, attacks, everyday
from redshank.lab.studies.unknown_attacks.material import load_material

ATTACKER, VICTIM = "10.0.0.31", "10.0.0.10"


@pytest.fixture(scope="session")
def traffic(tmp_path_factory):
    """Two benign days, a decoy, two attacks that can be spliced and one that cannot."""
    folder = tmp_path_factory.mktemp("data") / "traffic"
    folder.mkdir()
    cases = []

    def write(name, office, scenes, *listed, **fields):
        Simulation(scenes).write(folder / f"{len(cases)}.pcap")
        case = {"name": name, "files": [f"{len(cases)}.pcap"], "hours": office.seconds / 3600, "benign": not listed}
        cases.append(case | {"attacks": list(listed)} | fields)

    for seed, name in enumerate(("monday", "friday")):
        office = Office(seed, hosts=3, hours=12)
        write(name, office, [everyday.browsing(office, pages_per_hour=3)])
    office = Office(2, hosts=2, hours=0.5)
    write("reading", office, [everyday.browsing(office, pages_per_hour=20)], harmless=["host_sweep"])
    write(
        "scan",
        office,
        [everyday.browsing(office), attacks.port_scan(office, ATTACKER, [VICTIM], ports=range(1, 301))],
        {"kind": "port_scan", "sources": [ATTACKER], "targets": [VICTIM]},
        {"kind": "port_scan", "sources": ["198.51.100.9"], "targets": [VICTIM], "background": True},
        {"kind": "arp_spoofing", "sources": ["02:00:00:00:00:01"], "targets": [VICTIM]},
    )
    flood = attacks.syn_flood(office, None, VICTIM, seconds=12, rate=200)
    write("crowd", office, [flood], {"kind": "flood", "sources": [], "targets": [VICTIM]})
    (folder / "truth.json").write_text(json.dumps(cases))
    return folder


@pytest.fixture(scope="session")
def material(traffic):
    return load_material(traffic.parent)


@pytest.fixture
def day(material):
    return material.days["choosing"][0]


@pytest.fixture
def episodes(material):
    return {episode.kind: episode for episode in material.episodes}
