"""One self-contained HTML page that tells the incidents to someone who is no analyst.

`advice` has the plain words, `pictures` and `scales` place every mark in percent so that a picture fits any width,
and the templates only lay these out. All text is escaped on its way through a template, and the page's policy allows
nothing but its own style sheet.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from redshank.respond.report.page import write_page
from redshank.respond.summary import summary_lines
from redshank.schema.findings import Incident
from redshank.schema.ledger import Ledger
from redshank.schema.severity import SEVERITIES


def write_report(incidents: Sequence[Incident], ledger: Ledger, path: Path) -> None:
    raised = [incident for incident in incidents if not incident.is_lead]
    counts = Counter(incident.severity for incident in raised)
    write_page(
        path,
        "report/report.html",
        incidents=incidents,
        raised=raised,
        counts={severity: counts[severity] for severity in reversed(SEVERITIES) if counts[severity]},
        ledger=ledger,
        account=summary_lines(ledger),
    )
