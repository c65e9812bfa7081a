from redshank.incidents.casefile import Casefile
from tests.support.evidence import evidence


def kept(*items):
    casefile = Casefile()
    for item in items:
        casefile.add(item)
    return list(casefile)


def test_a_later_report_replaces_the_one_that_it_covers():
    later = evidence(hours=2, summary="more")
    assert kept(evidence(), later) == [later]


def test_a_report_from_a_window_that_slid_on_extends_the_stronger():
    first, slid = evidence(hour=0, hours=30), evidence(hour=20, hours=30, strength=0.6, summary="less")
    [merged] = kept(first, slid)
    assert (merged.summary, merged.start, merged.end) == (first.summary, first.start, slid.end)


def test_separate_episodes_are_both_kept():
    assert len(kept(evidence(hour=0), evidence(hour=100))) == 2
