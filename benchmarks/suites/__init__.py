from . import captures, startup

SUITES = {
    "startup": startup.comparisons,
    "backbone": captures.backbone,
    "whole": captures.whole_packets,
}
