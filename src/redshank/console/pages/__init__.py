"""The pages. `app` puts every route of `router` behind the login, and all but GET behind the analyst role and CSRF.

Each module has the routes of one page, and its template under `templates/pages` has the same name. Pages are whole
without scripts; those under `static` add keys and live updates by fetching parts that the same templates render.
"""

from fastapi import APIRouter

from redshank.console.pages import health, hosts, incident, judging, queue, rules
from redshank.console.rendering import templates
from redshank.schema.protocols import PROTOCOL_NAMES
from redshank.schema.verdicts import rule_text

templates.filters.update(rule_text=rule_text)
templates.globals.update(host_link=hosts.host_link, record_noun=incident.record_noun, protocols=PROTOCOL_NAMES)

router = APIRouter()
for page in (queue, incident, judging, rules, hosts, health):
    router.include_router(page.router)
