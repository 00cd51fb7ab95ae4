"""The application: its routes, and how refusals are worded."""

from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from doppel.errors import DoppelError
from doppeld.config.section import advice
from doppeld.installation.enrolment import ResemblanceError
from doppeld.store.errors import ConflictError, NotFoundError, StoreUnavailableError
from doppeld.web import pages
from doppeld.web.access import Viewer
from doppeld.web.api import accounts, cameras, comparisons, events, frigate, groups, masks, onvif, people
from doppeld.web.guard import Guard
from doppeld.web.rendering import render
from doppeld.web.site import Site

_STATUSES = {NotFoundError: 404, ConflictError: 409, ResemblanceError: 428}


class ErrorReply(BaseModel):
    detail: str


_REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"description": meaning, "content": {"application/json": {"schema": ErrorReply.model_json_schema()}}}
    for status, meaning in ((422, "A bad value"), ("default", "Another refusal"))
}


def create_app(site: Site) -> ASGIApp:
    app = FastAPI(
        title="doppeld",
        version=version("doppeld"),
        openapi_url=None,  # served below, behind the login; the stock documentation pages need the internet
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys(
            (HTTPException, RequestValidationError, DoppelError, StoreUnavailableError), _refuse
        ),
    )
    app.state.site = site
    for module in (events, masks, people, groups, cameras, onvif, frigate, comparisons, accounts):
        app.include_router(module.router, prefix="/api", dependencies=[Depends(_check_query)], responses=_REFUSALS)
    app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("doppeld.web", "static")]))

    @app.get("/api/openapi.json", include_in_schema=False)
    def describe(_: Viewer) -> dict[str, Any]:
        return app.openapi()

    return Guard(app, site)


async def _check_query(request: Request) -> None:
    """A misspelt filter would otherwise select everything."""
    if request.query_params and request.state.user:
        path = "/api" + request.scope["route"].path_format.removeprefix("/api")
        operation = request.app.openapi()["paths"][path][request.method.lower()]
        known = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
        if unknown := [name for name in request.query_params if name not in known]:
            raise DoppelError(f"{unknown[0][:100]}: unknown parameter; {advice(unknown[0], known)}")


async def _refuse(request: Request, error: Any) -> Response:
    headers = None
    match error:
        case HTTPException():
            status, detail, headers = error.status_code, error.detail, error.headers
        case RequestValidationError():  # the stock reply repeats the input, which may hold a password
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"][1:] or problem["loc"]))
            status, detail = 422, f"{where}: {problem['msg'].removeprefix('Value error, ')}"
        case DoppelError():
            status, detail = _STATUSES.get(type(error), 422), str(error)
        case _:
            status, detail = 503, f"the store cannot be used: {error}"
    detail = detail.encode(errors="replace").decode()
    if request.url.path.startswith("/api/"):
        return JSONResponse({"detail": detail}, status, headers)
    if status == 401:
        back = request.url.replace(scheme="", netloc="")
        return RedirectResponse(back.replace(path="/login").replace_query_params(next=str(back)), 303)
    return render(request, "error.html", status, detail=detail)
