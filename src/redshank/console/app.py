"""Builds the application."""

from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from redshank.console import api, pages
from redshank.console.access import account, login
from redshank.console.access.guards import guard_page, viewer
from redshank.console.access.shield import Shield
from redshank.console.access.site import Site
from redshank.console.access.throttle import Throttle
from redshank.console.api import document
from redshank.console.failures import explain_failures
from redshank.store import Store

LARGEST_BODY = 64 * 1024


def create_app(store: Store, site: Site) -> FastAPI:
    app = FastAPI(
        title="Redshank",
        version="1",
        openapi_url=None,  # FastAPI's own would be open, and its viewers load outside scripts
        redirect_slashes=False,  # that redirect is built from the Host header
        telemetry={"tracing": False, "metrics": False, "logs": False},  # a trace would hold a link's secret
    )
    app.state.store, app.state.site, app.state.throttle = store, site, Throttle()
    app.add_middleware(RequestBodyLimitMiddleware, LARGEST_BODY)
    app.add_middleware(Shield, site)
    explain_failures(app)
    app.mount("/static", StaticFiles(packages=[("redshank.console", "static"), ("redshank.respond.report", "static")]))
    app.include_router(login.router, include_in_schema=False)
    app.include_router(account.router, dependencies=[Depends(viewer)], include_in_schema=False)
    app.include_router(api.router)
    app.include_router(document.router)
    app.include_router(pages.router, dependencies=[Depends(guard_page)], include_in_schema=False)
    return app
