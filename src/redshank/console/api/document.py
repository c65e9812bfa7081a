"""The OpenAPI document, for those with a token or a login."""

from fastapi import APIRouter, Request

from redshank.console.access.guards import Bearer, OpenStore, session_holder, token_holder
from redshank.console.api import PREFIX
from redshank.console.api.answers import Answer

router = APIRouter(prefix=PREFIX, include_in_schema=False)


@router.get("/openapi.json")
def document(request: Request, store: OpenStore, bearer: Bearer) -> Answer:
    if bearer:
        token_holder(request, store, bearer)
    else:
        session_holder(request, store)
    return Answer(request.app.openapi())
