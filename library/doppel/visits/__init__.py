"""From one camera's tracks to one decision for each visit."""

from doppel.visits.visits import Visits

__all__ = ["Visits"]
