from redshank.lab.studies import load_study


def test_the_danger_study_sets_the_two_immune_detectors_against_floods_alone(traffic):
    study = load_study("danger").reproduce(traffic)
    for results in study.results:
        own = {each.model: each.own for each in results.models if each.own}
        assert list(own) == ["dendritic-cells", "negative-selection"] and list(results.by_kind) == ["flood"]
        assert (own["dendritic-cells"].attacks_found.hits, own["dendritic-cells"].false_incidents) == (1, 0)
    assert "reporting networks, at their own thresholds: dendritic-cells finds 1 of 1 floods" in study.notes[1]
