"""The kinds of refusal that the API tells apart."""

import sqlite3

from doppel.errors import DoppelError

StoreError = sqlite3.Error
"""The database has failed, as on a full disk or a damaged page."""
StoreUnavailableError = sqlite3.OperationalError


class StoreBusyError(StoreUnavailableError):
    """Somebody else has kept the database locked for longer than the caller would wait."""


class NotFoundError(DoppelError):
    """No such person, event, photo or user."""


class ConflictError(DoppelError):
    """The request is well formed, but clashes with what is stored."""
