"""The API refuses what it does not understand, in the form that it declares."""

import pytest
from jsonschema import validate

from console.conftest import QUICK_HASH
from console.support import Console


@pytest.fixture
def console(installation):
    installation.configure(console={"port": 0}, retention={"event_days": 365})
    return installation.enter_context(Console(installation, QUICK_HASH))


def test_an_unknown_parameter_is_refused_as_openapi_describes(console):
    described = console.admin.get("/api/openapi.json").json()
    for path, query in [("events", "group"), ("events.csv", "persn"), ("people", "name"), ("audit", "actor")]:
        refusal = console.admin.get(f"/api/{path}?{query}=x")
        assert (refusal.status_code, refusal.json()["detail"].partition(";")[0]) == (422, f"{query}: unknown parameter")
    assert console.admin.get("/api/events/some-id?x=1").status_code == 422
    assert console.admin.get("/api/events?camera=x&outcome=match&limit=1").json() == []
    assert console.nobody.get("/api/events?group=x").status_code == 401
    for operation in (operation for path in described["paths"].values() for operation in path.values()):
        validate(refusal.json(), described | operation["responses"]["422"]["content"]["application/json"]["schema"])


def test_the_console_does_not_take_up_an_unfinished_edit_of_the_file(console, installation):
    installation.configure(console={"port": 0})
    refusal = console.admin.put("/api/groups/staff", json={"record": False})
    assert (refusal.status_code, "changes to retention" in refusal.text) == (409, True)
    assert not console.status.reload_wanted.is_set()
