"""Fills templates. The report's are found too, by their place under `respond`, such as `report/pictures.html`."""

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import PackageLoader

from redshank.console.access.guards import csrf_token, session_secret
from redshank.respond.report.page import environment

templates = environment(PackageLoader("redshank.console"))


def render(request: Request, template: str, status_code: int = 200, /, **values: object) -> HTMLResponse:
    """Every template also sees `request`, `user` (None before the login) and `csrf`."""
    user = getattr(request.state, "user", None)
    csrf = csrf_token(session_secret(request)) if user else ""
    page = templates.get_template(template).render(values, request=request, user=user, csrf=csrf)
    return HTMLResponse(page, status_code)
