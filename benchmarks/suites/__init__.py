from . import captures, logs, models, netflow, pisa, rules, startup

SUITES = {
    "startup": startup.comparisons,
    "backbone": captures.backbone,
    "whole": captures.whole_packets,
    "logs": logs.comparisons,
    "netflow": netflow.comparisons,
    "models": models.comparisons,
    "pisa": pisa.comparisons,
    "rules": rules.comparisons,
}
