"""Fill in the templates. Everything put into them is escaped."""

from typing import Any
from urllib.parse import quote

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse

from doppeld import headlines
from doppeld.store.events import RATINGS
from doppeld.store.users import ROLES, SHORTEST_PASSWORD
from doppeld.web.guard import MAX_UPLOAD_BYTES, csrf_token

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("doppeld.web"),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(headline=headlines.headline, segment=lambda text: quote(text, safe=""))
_templates.globals.update(
    RATINGS=RATINGS, ROLES=ROLES, SHORTEST_PASSWORD=SHORTEST_PASSWORD, MAX_UPLOAD_BYTES=MAX_UPLOAD_BYTES
)


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    user = request.state.user
    csrf = csrf_token(request.state.secret) if user else ""
    return HTMLResponse(_templates.get_template(template).render(values, request=request, user=user, csrf=csrf), status)
