"""`redshank detectors`."""

import json

import click

from redshank.cli import options

STREAM_METHODS = {
    "peak": ("profile", "Far above the most that a host, or hosts like it, usually reach"),
    "threshold": ("profile", "A host's figure over a fixed limit"),
    "mean-std": ("profile", "A host's figure many deviations over its mean"),
    "multivariate": ("profile", "A broken correlation among a host's figures"),
    "markov": ("profile", "A run of unlikely steps between a host's states"),
    "time-series": ("profile", "Far above the forecast for that hour of the day"),
    "sketch-pca": ("backbone", "Outside the principal components of hashed traffic"),
    "sketch-gamma": ("backbone", "Unlike the Gamma laws of hashed traffic at several time scales"),
    "hough": ("backbone", "Lines in pictures of traffic over time"),
    "kl-divergence": ("backbone", "A sudden change in the histograms of addresses and ports"),
    "backbone-vote": ("backbone", "The combined vote of the four backbone detectors"),
    "two-tier": ("payload", "Clusters packet payloads, then finds unusual runs of packets"),
}
"""The family and summary of each method that learns as it goes, and is not trained."""
_ALSO_ON_STREAMS = ("negative-selection", "dendritic-cells")
_FOR_TRACES_TOO = "; also for system calls"
_BASELINE = "baseline", "profile", "What is usual for each host of a site, from its traffic"


@click.command()
@options.text_or_json
def detectors(format_name: str) -> None:
    """List the detectors that learn, under the commands that take them."""
    from redshank.learn.registry import DETECTORS, TRACE_DETECTORS

    for_both = DETECTORS.keys() & TRACE_DETECTORS.keys()
    groups = {
        ("train --detector", "evaluate --detector"): [
            (each.name, each.family, each.summary + _FOR_TRACES_TOO * (each.name in for_both))
            for each in (DETECTORS | TRACE_DETECTORS | DETECTORS).values()
        ],
        ("train --detector", "analyze --only"): [_BASELINE],
        ("analyze --only",): [(name, *rest) for name, rest in STREAM_METHODS.items()],
    }
    names, families = (max(len(entry[index]) for group in groups.values() for entry in group) for index in range(2))
    for uses, entries in groups.items():
        if format_name == "text":
            click.echo(f"For {' and '.join(uses)}:", err=True)
        for name, family, summary in entries:
            commands = [use.split()[0] for use in uses]
            if name in _ALSO_ON_STREAMS:
                commands, summary = [*commands, "analyze"], f"{summary}; also for analyze --only"
            described = {"name": name, "family": family, "summary": summary, "commands": commands}
            click.echo(
                json.dumps(described) if format_name == "json" else f"{name:{names}}  {family:{families}}  {summary}"
            )
