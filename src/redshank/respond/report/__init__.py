"""One self-contained HTML page that tells the incidents to someone who is no analyst.

`advice` has the plain words, `pictures` and `scales` place every mark in percent so that a picture fits any width,
and the templates only lay these out. All text is escaped on its way through a template, and the page's policy allows
nothing but its own style sheet.
"""

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from redshank.respond import product
from redshank.respond.phrases import quantity
from redshank.respond.report import advice, pictures
from redshank.respond.summary import summary_lines
from redshank.respond.techniques import techniques_of
from redshank.schema import wording
from redshank.schema.files import replacing
from redshank.schema.findings import Incident
from redshank.schema.ledger import Ledger
from redshank.schema.severity import SEVERITIES


def write_report(incidents: Sequence[Incident], ledger: Ledger, path: Path) -> None:
    raised = [incident for incident in incidents if not incident.is_lead]
    counts = Counter(incident.severity for incident in raised)
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    page = _templates().get_template("report.html")
    text = page.render(
        incidents=incidents,
        raised=raised,
        counts={severity: counts[severity] for severity in reversed(SEVERITIES) if counts[severity]},
        ledger=ledger,
        account=summary_lines(ledger),
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        version=product.VERSION,
    )
    with replacing(path) as stream:
        stream.write(text.encode())


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        advice=advice, pictures=pictures, quantity=quantity, techniques_of=techniques_of, wording=wording
    )
    return templates


def _visible(value: object) -> object:
    return wording.printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
