from itertools import pairwise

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


def test_a_long_campaign_keeps_enough_reports_to_cover_it():
    reports = kept(*(evidence(hour=hour, hours=24) for hour in range(100)))
    assert len(reports) <= 7
    assert (reports[0].start, reports[-1].end) == (evidence(hour=0).start, evidence(hour=123).start)
    assert all(earlier.end >= later.start for earlier, later in pairwise(reports))


def test_separate_episodes_are_both_kept():
    assert len(kept(evidence(hour=0), evidence(hour=100))) == 2
