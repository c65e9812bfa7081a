from . import calls, captures, cluster, console, live, logs, models, netflow, pisa, rules, signatures, startup, traces

SUITES = {
    "startup": startup.comparisons,
    "backbone": captures.backbone,
    "whole": captures.whole_packets,
    "logs": logs.comparisons,
    "calls": calls.comparisons,
    "netflow": netflow.comparisons,
    "live": live.comparisons,
    "models": models.comparisons,
    "pisa": pisa.comparisons,
    "rules": rules.comparisons,
    "signatures": signatures.comparisons,
    "traces": traces.comparisons,
    "cluster": cluster.comparisons,
    "console": console.comparisons,
}
