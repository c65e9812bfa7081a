import shutil
import subprocess

import pytest

from redshank.lab.simulator import Office, Scene, Simulation

_CHECKSUMS = [f"-o{protocol}.check_checksum:TRUE" for protocol in ("ip", "tcp", "udp")]


@pytest.fixture
def office():
    return Office(seed=7, hosts=5, hours=1)


@pytest.fixture
def dissect(tmp_path):
    """Write a scene or a simulation, and give tshark's reading of each packet: one field, or a tuple of several."""
    if not shutil.which("tshark"):
        pytest.skip("tshark is not installed")

    def dissect(traffic, *fields, where="frame", snaplen=None):
        path = tmp_path / "simulated.pcap"
        (Simulation([traffic]) if isinstance(traffic, Scene) else traffic).write(path, snaplen)
        command = ["tshark", "-nr", path, *_CHECKSUMS, "-Y", where, "-Tfields", *(f"-e{field}" for field in fields)]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
        return lines if len(fields) == 1 else [tuple(line.split("\t")) for line in lines]

    return dissect
