"""Dependencies that find the user behind a request, and refuse it if they may not do that.

A page takes `user: Viewer` or `user: Analyst` if it needs the user. A form carries the template's `csrf` in a field of
that name; a script sends it in the header X-CSRF-Token.
"""

import hmac
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from redshank.console.access.shield import SAFE_METHODS
from redshank.store import Store, credentials
from redshank.store.accounts import User

CSRF_FIELD, CSRF_HEADER = "csrf", "X-CSRF-Token"
_bearer = HTTPBearer(auto_error=False, scheme_name="token", description="From `redshank tokens create`.")
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


OpenStore = Annotated[Store, Depends(_store)]


def session_secret(request: Request) -> str:
    return request.cookies.get(request.app.state.site.cookie, "")


def csrf_token(session: str) -> str:
    """Tied to the session, and gives nothing of its secret away."""
    return hmac.new(session.encode(), b"csrf", "sha256").hexdigest()


def session_holder(request: Request, store: OpenStore) -> User:
    secret = session_secret(request)
    if not (secret and (user := credentials.session_user(store, secret))):
        raise HTTPException(401, "log in first")
    request.state.user = user
    return user


async def viewer(request: Request, user: Annotated[User, Depends(session_holder)]) -> User:
    """Anyone who is logged in. A request that changes something must also carry the CSRF token."""
    if request.method not in SAFE_METHODS:
        given = request.headers.get(CSRF_HEADER) or (await request.form()).get(CSRF_FIELD)
        if not hmac.compare_digest(str(given).encode(errors="replace"), csrf_token(session_secret(request)).encode()):
            raise HTTPException(403, "this form is out of date; load the page again")
    return user


Viewer = Annotated[User, Depends(viewer)]


async def analyst(user: Viewer) -> User:
    return _as_analyst(user)


Analyst = Annotated[User, Depends(analyst)]


async def guard_page(request: Request, user: Viewer) -> None:
    """Viewers read; only analysts change anything."""
    if request.method not in SAFE_METHODS:
        _as_analyst(user)


def token_holder(request: Request, store: OpenStore, bearer: Bearer) -> User:
    """The same rule for the API. It takes no cookie, so it needs no CSRF token."""
    if not (bearer and (user := credentials.token_user(store, bearer.credentials))):
        raise HTTPException(401, "send a valid token as Authorization: Bearer TOKEN", {"WWW-Authenticate": "Bearer"})
    request.state.user = user
    return user if request.method in SAFE_METHODS else _as_analyst(user)


TokenHolder = Annotated[User, Depends(token_holder)]


def _as_analyst(user: User) -> User:
    if not user.is_analyst:
        raise HTTPException(403, "this needs the analyst role")
    return user
