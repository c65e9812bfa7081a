from . import captures, netflow, startup

SUITES = {
    "startup": startup.comparisons,
    "backbone": captures.backbone,
    "whole": captures.whole_packets,
    "netflow": netflow.comparisons,
}
