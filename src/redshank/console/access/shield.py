"""What holds for every request, whatever its route: the Host and Origin checks, the safety headers, and the log."""

import logging
from urllib.parse import quote

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from redshank.console.access.site import Origin, Site
from redshank.schema.places import is_address, is_loopback

SAFE_METHODS = ("GET", "HEAD")
SAFETY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(), geolocation=(), microphone=()",
    "Referrer-Policy": "same-origin",  # with no-referrer, browsers would send our own forms with a null Origin
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_log = logging.getLogger(__name__)


class Shield:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self.app, self.site, self.headers = app, site, dict(SAFETY_HEADERS)
        if site.public.scheme == "https" and not (is_loopback(site.public.host) or is_address(site.public.host)):
            self.headers["Strict-Transport-Security"] = "max-age=31536000"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in self.headers.items():
                    headers.setdefault(name, value)
                _note(scope, message["status"])
            await send(message)

        return await (self._refusal(scope) or self.app)(scope, receive, send_safely)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        asked = Origin.parse(f"{scope['scheme']}://{headers.get('host', '')}")
        if not (asked and self.site.answers_to(asked.host)):
            return PlainTextResponse("This console does not go by that name; see its option --public-url.\n", 400)
        if scope["method"] not in SAFE_METHODS and self._is_from_elsewhere(headers, asked):
            return PlainTextResponse("This request came from another site; behind a proxy, see --public-url.\n", 403)
        return None

    def _is_from_elsewhere(self, headers: Headers, asked: Origin) -> bool:
        """Browsers always send one of these two. Other programs cannot be lured into a request."""
        if headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none"):
            return True
        return "origin" in headers and Origin.parse(headers["origin"]) not in (asked, self.site.public)


def _note(scope: Scope, status: int) -> None:
    """Changes and refusals. The route is named by its pattern, since a path or a query may hold a secret."""
    if scope["method"] in SAFE_METHODS and status not in (400, 401, 403):
        return
    client, user = (scope.get("client") or "-")[0], scope.get("state", {}).get("user")
    route = getattr(scope.get("route"), "path", "-")
    _log.info("%s %s %s %s %d", quote(client, ":"), user.name if user else "-", scope["method"], route, status)
