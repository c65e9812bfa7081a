import json

import redshank


def test_known_attacks_are_named_and_benign_traffic_is_left_alone(data):
    cases = json.loads((data / "traffic/truth.json").read_text())
    missed, false = [], []
    for case in cases:
        incidents = redshank.analyze(data / "traffic" / name for name in case["files"])
        evidence = [each for incident in incidents for each in incident.evidence]
        attacks = case["attacks"]
        missed += [(case["name"], attack) for attack in attacks if not any(shows(each, attack) for each in evidence)]
        if case["benign"]:
            false += [each.title for each in incidents if set(each.kinds) - set(case.get("harmless", []))]
    assert cases
    assert (missed, false) == ([], [])


def shows(evidence, attack):
    sides = (evidence.sources, attack["sources"]), (evidence.targets, attack["targets"])
    return evidence.kind == attack["kind"] and all(set(seen) & set(true) for seen, true in sides if true)
