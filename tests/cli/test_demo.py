import redshank
from redshank.lab.simulator import office_day


def test_the_demo_says_that_it_is_simulated_and_finds_the_planted_scan(cli, tmp_path):
    done = cli("demo", "--write", tmp_path / "day.pcap")
    assert done.returncode == 0
    assert "simulated" in done.stdout
    [scan] = [attack for attack in office_day(1, 25, 8).attacks if attack.kind == "port_scan"]
    [incident] = redshank.analyze(tmp_path / "day.pcap")
    assert scan.source in incident.sources
    assert {"port_scan", "password_guessing", "beacon", "exfiltration"} <= set(incident.kinds)
    assert incident.id in done.stdout
    assert "1 incident\n" in done.stdout
    assert all(f"  {kind}: " in done.stdout for kind in ("signature", "unusual process", "beacon"))
