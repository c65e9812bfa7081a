"""The pages. `app` puts every route of `router` behind the login, and all but GET behind the analyst role and CSRF."""

from fastapi import APIRouter, Request
from fastapi.responses import Response

from redshank.console.rendering import render

router = APIRouter()


@router.get("/")
def queue(request: Request) -> Response:
    return render(request, "base.html")
