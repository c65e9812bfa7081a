import random

import pytest

from redshank.lab.simulator import attacks, everyday
from redshank.lab.simulator.attacks.names import FAMILIES
from redshank.lab.simulator.sites import WORDS
from tests.support.lookups import CLIENT, LETTERS, MX, NXDOMAIN, RESOLVER, addresses, evidence_from, lookups, texts


def named(pattern, labels):
    return [pattern.format(label) for label in labels]


def human_domains(count, seed):
    rng = random.Random(seed)
    return [rng.choice(["", "", "-"]).join(rng.choices(WORDS, k=rng.randint(1, 3))) + ".com" for _ in range(count)]


RANDOM = texts(300, LETTERS, 7, 15)
HONEST = {
    "typos": [lookups(["gogole.com", "wikipeida.org", "amazno.com", "yuotube.com"] * 30, rcode=NXDOMAIN)],
    "browser probes": [lookups(RANDOM, rcode=NXDOMAIN)],
    "probes with a search suffix": [lookups(named("{}.acme.com", RANDOM) + named("{}.lan", RANDOM), rcode=NXDOMAIN)],
    "probes with a public search suffix": [lookups(RANDOM + named("{}.network", RANDOM), rcode=NXDOMAIN)],
    "missing hosts of many domains": [lookups(named("wpad.{}.com", RANDOM), rcode=NXDOMAIN)],
    "senders of spam": [lookups(named("{}.com", RANDOM), kind, NXDOMAIN) for kind in (MX, 1)],
    "a crawler": [lookups(human_domains(3000, 1)), lookups(human_domains(600, 2), rcode=NXDOMAIN, gap=5)],
    "a list of dead links": [lookups(human_domains(600, 2), rcode=NXDOMAIN)],
    "random names that exist": [lookups(named("{}.cloudfront.net", RANDOM), answers=addresses(9))],
    "replies to nobody": [lookups(named("{}.com", RANDOM), rcode=NXDOMAIN, asked=False)],
}


@pytest.mark.parametrize("family", FAMILIES)
def test_finds_a_family_and_the_domain_that_resolved(evidence_in, office, family):
    client = office.workstations[0]
    hunt = attacks.generated_domains(office, client, family=family, domains=120, registered=1)
    evidence = evidence_in(everyday.browsing(office), everyday.mistyped_names(office), hunt)
    assert (evidence.kind, evidence.sources) == ("generated_domains", (client,))
    assert len(set(evidence.targets) & set(hunt.attacks[0].targets)) == 1


@pytest.mark.parametrize("pattern", ["{}.info", "www.{}.co.uk", "{}.ddns.net", "{}.duckdns.org"])
def test_random_names_show_at_any_pace_among_other_lookups(pattern):
    *dead, found = named(pattern, [*RANDOM[:40], "xkqzjvbwpt"])
    [evidence] = evidence_from(
        lookups(dead, rcode=NXDOMAIN, gap=900),
        lookups([found], answers=["203.0.113.9"], start=36_000),
        lookups(human_domains(2000, 1), answers=addresses(50), gap=20),
    )
    assert (evidence.sources, evidence.targets) == ((CLIENT,), (RESOLVER, found.removeprefix("www.")))
    assert not evidence.is_weak


@pytest.mark.parametrize("name", HONEST)
def test_is_silent_on(name):
    assert evidence_from(*HONEST[name]) == []
