"""Evaluations and studies, for the terminal, as JSON and as a page.

`tables` and `phrases` put the figures into words once; `terminal` and the page's template only lay them out.
"""

import json
import logging
from dataclasses import asdict
from pathlib import Path

from redshank.respond.evaluation.terminal import print_evaluation, print_reproduction, print_splicing, print_tuning
from redshank.respond.text_output import text_output
from redshank.schema.evaluation import Evaluation, Reproduction, SplicingStudy
from redshank.schema.tuning import Tuning
from redshank.schema.wording import printable

_log = logging.getLogger(__name__)


def write_outcome(
    outcome: Evaluation | Reproduction | SplicingStudy | Tuning, format_name: str, path: Path | None
) -> None:
    with text_output(path) as stream:
        if format_name == "json":
            print(json.dumps(asdict(outcome), allow_nan=False), file=stream)
        elif isinstance(outcome, Evaluation):
            print_evaluation(outcome, stream)
        elif isinstance(outcome, SplicingStudy):
            print_splicing(outcome, stream)
        elif isinstance(outcome, Tuning):
            print_tuning(outcome, stream)
        else:
            print_reproduction(outcome, stream)
    for warning in outcome.warnings:
        _log.warning("Warning: %s", printable(warning))
