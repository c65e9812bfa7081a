import json

from redshank.detect.registry import ON_REQUEST, PROFILE_METHODS
from redshank.learn.registry import DETECTORS, TRACE_DETECTORS


def test_every_detector_is_listed_with_its_family(cli):
    objects = list(map(json.loads, cli("detectors", "--format", "json").stdout.splitlines()))
    trained = DETECTORS | TRACE_DETECTORS
    listed = [[each["name"], each["family"]] for each in objects]
    assert listed[: len(DETECTORS)] == [[entry.name, entry.family] for entry in DETECTORS.values()]
    assert sorted(name for name, _ in listed) == sorted({*trained, "baseline", *PROFILE_METHODS, *ON_REQUEST})
    assert {each["name"] for each in objects if "train" in each["commands"]} == {*trained, "baseline"}
    assert [line.split()[:2] for line in cli("detectors").stdout.splitlines()] == listed
