"""From inputs to ranked incidents."""

from collections.abc import Sequence

from redshank.detect.engine import Engine, choose_detectors
from redshank.incidents.casefile import Casefile
from redshank.incidents.relaying import blame_clients
from redshank.incidents.telling import build_incidents
from redshank.pipeline.run import Run
from redshank.schema.allowing import Allowance
from redshank.schema.findings import Incident
from redshank.schema.wording import counted
from redshank.sources.ahead import ahead

_BATCHES_AHEAD = 4  # enough for reading to go on while a pane is examined


def find_incidents(run: Run, only: Sequence[str] = (), leads: bool = False) -> list[Incident]:
    engine, casefile = Engine(choose_detectors(only), run.settings, run.ledger), Casefile()
    for evidence in engine.run(ahead(run.batches(), _BATCHES_AHEAD)):
        casefile.add(evidence)
    if casefile.dropped:
        run.ledger.losses["pieces of evidence, the weakest, left out"] += casefile.dropped
    attributed = engine.directory.with_domains(
        engine.directory.with_devices(blame_clients(casefile, engine.site.relays))
    )
    for allowance in map(Allowance, run.settings.allow):
        attributed = [each for each in attributed if not allowance.covers_domain_of(each)]
    incidents = build_incidents(attributed, run.settings.incidents, engine.site.is_exposed)
    if not leads and (hidden := sum(incident.is_lead for incident in incidents)):
        run.ledger.note(f"{counted(hidden, 'lead')} too weak to raise; --leads lists them")
    return engine.directory.with_names([incident for incident in incidents if leads or not incident.is_lead])
