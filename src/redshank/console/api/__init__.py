"""The JSON API. Every route of `router` needs a token, and all but GET an analyst's.

`shapes` describes the answers for the OpenAPI document, and a test holds the answers to it.
"""

from fastapi import APIRouter, Depends

from redshank.console.access.guards import token_holder
from redshank.console.api import incidents, site, verdicts
from redshank.console.api.shapes import Failure

PREFIX = "/api/v1"
router = APIRouter(
    prefix=PREFIX,
    dependencies=[Depends(token_holder)],
    responses={
        "4XX": {"model": Failure, "description": "400 bad input, 401 no valid token, 403 wrong role, 404 not found"},
        503: {"model": Failure, "description": "The store cannot be reached"},
    },
    generate_unique_id_function=lambda route: route.name,
)
for part in (incidents, verdicts, site):
    router.include_router(part.router)
