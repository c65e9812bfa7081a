from . import captures, logs, netflow, startup

SUITES = {
    "startup": startup.comparisons,
    "backbone": captures.backbone,
    "whole": captures.whole_packets,
    "logs": logs.comparisons,
    "netflow": netflow.comparisons,
}
