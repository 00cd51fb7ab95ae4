"""Logins, users, tokens and the audit log."""

import hmac
import threading
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from doppeld.store import audit, users
from doppeld.store.errors import ConflictError
from doppeld.store.text import clean
from doppeld.store.users import Role, Token, User
from doppeld.web.access import LARGEST_ID, Admin, Here, Limit, Viewer
from doppeld.web.api import Body
from doppeld.web.attempts import WINDOW_SECONDS
from doppeld.web.guard import COOKIE
from doppeld.web.site import Site

router = APIRouter(tags=["accounts"])
_setting_up = threading.Lock()


class Login(Body):
    name: str
    password: str


class FirstAdmin(Login):
    secret: str


class NewUser(Login):
    role: Role


class UserChange(Body):
    role: Role | None = None
    password: str | None = None
    disabled: bool | None = None


class PasswordChange(Body):
    current: str
    password: str


class NewToken(Body):
    label: str
    role: Role | None = None


@router.post("/setup")
def set_up(site: Here, setup: FirstAdmin, response: Response) -> User:
    """Make the first admin, with the secret from the daemon's log. No login is needed."""
    with _setting_up:
        expected = site.setup_secret
        if not expected or users.list_users(site.store):
            raise HTTPException(403, "the console is set up already: log in")
        if not hmac.compare_digest(setup.secret.encode(), expected.encode()):
            raise HTTPException(403, "open the whole link that the daemon printed when it last started")
        user = users.add_user(site.store, "(set-up)", setup.name, "admin", setup.password)
    return _start_login(site, user, response)


@router.post("/login")
def log_in(site: Here, login: Login, request: Request, response: Response) -> User:
    """Start a browser's login. Programs send a token instead."""
    return _start_login(site, _check_password(site, request, login.name, login.password), response)


@router.delete("/login", status_code=204)
def log_out(site: Here, _: Viewer, request: Request, response: Response) -> None:
    users.end_login(site.store, request.state.secret)
    response.delete_cookie(COOKIE)


@router.put("/password")
def change_password(site: Here, user: Viewer, change: PasswordChange, request: Request, response: Response) -> User:
    """Change your own password, which ends your other logins."""
    _check_password(site, request, user.name, change.current)
    return _start_login(site, users.update_user(site.store, user.name, user.name, password=change.password), response)


@router.get("/tokens")
def list_tokens(site: Here, user: Viewer) -> list[Token]:
    """Your own; for an admin, everybody's."""
    return users.list_tokens(site.store, None if user.may("admin") else user.name)


@router.post("/tokens", status_code=201)
def add_token(site: Here, user: Viewer, token: NewToken, request: Request) -> dict[str, str]:
    """Needs a login: a token that could make others would outlive its revocation."""
    if request.state.secret.startswith(users.TOKEN_PREFIX):
        raise HTTPException(403, "a token cannot make tokens: log in, or use `doppeld users token`")
    token_id, secret = users.add_token(site.store, user.name, user.name, token.label, token.role)
    return {"id": token_id, "token": secret}


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(site: Here, user: Viewer, token_id: str) -> None:
    users.revoke_token(site.store, user.name, token_id, None if user.may("admin") else user.name)


@router.get("/users")
def list_users(site: Here, _: Admin) -> list[User]:
    return users.list_users(site.store)


@router.post("/users", status_code=201)
def add_user(site: Here, admin: Admin, new: NewUser) -> User:
    return users.add_user(site.store, admin.name, new.name, new.role, new.password)


@router.patch("/users/{name}")
def update_user(site: Here, admin: Admin, name: str, change: UserChange) -> User:
    """Disabling a user ends their logins and tokens."""
    if users.get_user(site.store, name).name == admin.name and (change.disabled or change.role not in (None, "admin")):
        raise ConflictError("you cannot disable or demote yourself: ask another admin")
    return users.update_user(site.store, admin.name, name, **change.model_dump())


@router.get("/audit")
def list_audit(
    site: Here,
    _: Admin,
    person_id: str | None = None,
    before: Annotated[int | None, Query(ge=0, le=LARGEST_ID)] = None,
    limit: Limit = 100,
) -> list[audit.Entry]:
    """Newest first. For the next page, pass the last `sequence` as `before`."""
    return audit.list_entries(site.store, person=person_id, before=before, limit=limit)


def _check_password(site: Site, request: Request, name: str, password: str) -> User:
    name, address = clean(name, "the user name"), request.client.host if request.client else ""
    if not site.attempts.allow(name, address):
        detail = f"too many attempts: wait {WINDOW_SECONDS // 60} minutes"
        raise HTTPException(429, detail, {"Retry-After": str(WINDOW_SECONDS)})
    user = users.check_password(site.store, name, password)
    if not user:
        # What is not a user's name may be a password typed in the wrong field.
        known = next((user.name for user in users.list_users(site.store) if user.name == name), "(unknown user)")
        audit.record(site.store, known, "failed to log in", detail=f"from {address}")
        raise HTTPException(403, "wrong name or password")
    site.attempts.forgive(name, address)
    return user


def _start_login(site: Site, user: User, response: Response) -> User:
    hours = site.console.session_hours
    secret = users.start_login(site.store, user, hours)
    # Lax, not Strict, so that a link in a notification opens the alert.
    response.set_cookie(
        COOKIE, secret, round(hours * 3600), secure=site.console.is_encrypted, httponly=True, samesite="lax"
    )
    return user
