"""Reading flows in tests, together with the account of the run."""

from redshank.pipeline.export import collect_table
from redshank.pipeline.run import Run
from redshank.schema.settings import MeterSettings, Settings

ENDPOINTS = ("proto", "src_ip", "src_port", "dst_ip", "dst_port")
COUNTS = ("src_packets", "dst_packets", "src_bytes", "dst_bytes")


def meter(*paths, **settings):
    """The flows in order of their start, and the ledger."""
    run = Run(paths, Settings(meter=MeterSettings(**settings)))
    return collect_table(run, "flows", community_id=False).sort("start", "flow_id"), run.ledger


def rows(path, *columns, **settings):
    return meter(path, **settings)[0].select(columns).rows()


def outline(path):
    """The number of flows, then the endpoints, packets and bytes of the first of those with the most packets."""
    flows = rows(path, *ENDPOINTS, *COUNTS)
    *endpoints, sent, received, sent_bytes, received_bytes = max(flows, key=lambda row: row[5] + row[6])
    return len(flows), "{} {} {} > {} {}".format(*endpoints), sent + received, sent_bytes + received_bytes
