from redshank.incidents.decoys import merge_decoys
from tests.support.evidence import evidence


def test_scans_in_step_become_one():
    [scan] = merge_decoys([evidence(source=f"203.0.113.{n}") for n in range(5)])
    assert (scan.source_count, "decoys" in scan.summary) == (5, True)


def test_the_same_scan_at_other_times_stays_apart():
    assert len(merge_decoys([evidence(source=f"203.0.113.{n}", hour=n) for n in range(5)])) == 5
