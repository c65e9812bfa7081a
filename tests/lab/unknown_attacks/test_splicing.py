from dataclasses import replace
from datetime import timedelta

import polars as pl
from polars.testing import assert_frame_equal

from redshank.lab.simulator import Office
from redshank.lab.studies.unknown_attacks.alarms import PlainAlarm
from redshank.lab.studies.unknown_attacks.material import load_material
from redshank.lab.studies.unknown_attacks.parties import addresses_in
from redshank.lab.studies.unknown_attacks.splicing import splice
from redshank.schema.addresses import address_number, address_text


def added(day, spliced, table="flows"):
    own = day.batch[table]
    return spliced.batch[table].join(own, on=own.columns, how="anti", nulls_equal=True)


def test_cases_are_sorted_into_days_attacks_and_decoys(traffic, material):
    assert {role: [day.name for day in days] for role, days in material.days.items()} == {
        "choosing": ["monday"],
        "reporting": ["friday"],
    }
    assert [each.name for each in material.episodes] == ["reading", "scan: port_scan", "crowd: flood"]
    assert [each.name for each in material.left_out] == ["scan: arp_spoofing"]
    assert list(load_material(traffic, ["choosing"]).days) == ["choosing"]


def test_only_the_attack_is_added_as_the_work_of_a_known_host(day, episodes):
    spliced = splice(day, episodes["port_scan"])
    flows = added(day, spliced)
    assert len(flows) == 300 == len(spliced.batch["flows"]) - len(day.batch["flows"])
    assert set(flows["src_ip"]) == {address_number(spliced.host)} <= set(day.batch["flows"]["src_ip"])
    (target,) = set(flows["dst_ip"])
    assert address_text(target).startswith("10.0.0.") and target not in day.addresses
    assert spliced.batch["flows"]["end"].is_sorted()


def test_the_seed_alone_decides_the_host_and_a_time_after_the_first_quarter(day, episodes):
    splices = [splice(day, episodes["port_scan"], seed) for seed in range(12)]
    assert all(day.start + day.quarter <= each.start < each.end <= day.end for each in splices)
    assert len({each.start for each in splices}) == 12 and len({each.host for each in splices}) > 1
    assert_frame_equal(splices[3].batch["flows"], splice(day, episodes["port_scan"], 3).batch["flows"])


def test_an_attack_longer_than_the_day_is_cut_to_fit(day, episodes):
    scan = episodes["port_scan"]
    flow = scan.batch["flows"].head(1).with_columns(end=pl.col("start") + timedelta(hours=100), src_bytes=100_000)
    long = replace(scan, batch=scan.batch | {"flows": flow.cast({"src_bytes": pl.Int64})})
    spliced = splice(day, long)
    assert spliced.end == day.end
    assert abs(added(day, spliced)["src_bytes"].item() - (spliced.end - spliced.start) / timedelta(hours=0.1) * 100) < 2


def test_a_flood_from_a_crowd_is_aimed_at_the_host(day, episodes):
    flood, scan = splice(day, episodes["flood"]), splice(day, episodes["port_scan"])
    assert set(added(day, flood)["dst_ip"]) == {address_number(flood.host)}
    assert flood.is_named_by(PlainAlarm((), (flood.host,), flood.start, flood.end))
    assert not scan.is_named_by(PlainAlarm((), (scan.host,), scan.start, scan.end))
    assert not scan.is_named_by(PlainAlarm((scan.host,), (), day.start, scan.start - timedelta(minutes=6)))


def test_a_decoy_asks_the_days_own_resolver_and_outsiders_stay(day, episodes):
    decoy, resolver = episodes["decoy"], address_number("10.0.0.99")
    assert day.resolver == address_number(Office.resolver)
    spliced = splice(replace(day, resolver=resolver), decoy)
    assert set(added(day, spliced, "dns")["dst_ip"]) == {resolver}
    outsiders = addresses_in(decoy.batch["flows"]) - decoy.insiders - {*decoy.actors}
    assert addresses_in(added(day, spliced)) == outsiders | {resolver, address_number(spliced.host)}


def test_a_splice_has_no_column_or_table_that_the_day_lacks(day, episodes):
    flows = day.batch["flows"].with_columns(server_name=pl.lit(None, pl.String))
    spliced = splice(replace(day, batch={"flows": flows, "dns": day.batch["dns"].clear()}), episodes["decoy"])
    assert episodes["decoy"].batch["flows"]["server_name"].is_not_null().any()
    assert spliced.batch["flows"]["server_name"].is_null().all() and spliced.batch["dns"].is_empty()
