"""What any user may do to their own account."""

from fastapi import APIRouter, Request
from fastapi.responses import Response

from redshank.console.access.guards import OpenStore, Viewer, session_secret
from redshank.console.access.login import Field, entered, redirect_with_cookie, try_password, typed_twice
from redshank.console.rendering import render
from redshank.store import accounts, credentials
from redshank.store.accounts import SHORTEST_PASSWORD, AccountError

router = APIRouter()


@router.get("/account")
def account_form(request: Request, changed: bool = False) -> Response:
    return render(request, "access/account.html", changed=changed, problem="", shortest=SHORTEST_PASSWORD)


@router.post("/account")
def change_password(
    request: Request, store: OpenStore, user: Viewer, current: Field = "", password: Field = "", again: Field = ""
) -> Response:
    try:
        if not try_password(request, store, user.name, current):
            raise AccountError("the current password is wrong")
        accounts.set_password(store, user.name, typed_twice(password, again))
    except AccountError as error:
        problem = str(error)
        return render(request, "access/account.html", 400, changed=False, problem=problem, shortest=SHORTEST_PASSWORD)
    return entered(request, store, credentials.start_session(store, user.name), "/account?changed=1")


@router.post("/logout")
def log_out(request: Request, store: OpenStore) -> Response:
    credentials.end_session(store, session_secret(request))
    return redirect_with_cookie(request, "/login", "")
