import json

from redshank.learn.registry import DETECTORS


def test_every_detector_is_listed_with_its_family(cli):
    expected = [[entry.name, entry.family] for entry in DETECTORS.values()]
    objects = map(json.loads, cli("detectors", "--format", "json").stdout.splitlines())
    assert [[each["name"], each["family"]] for each in objects] == expected
    assert [line.split()[:2] for line in cli("detectors").stdout.splitlines()] == expected
