"""Allow for enrolled photos that come from the camera that watches.

Such a photo shares its light, angle and blur with every passer-by, so strangers score up to three points more
against it than against a photo from elsewhere. The person's own scores rise by more than that, so the points can be
taken off. The signs are that people who are known to differ have similar Doppelgänger lists and embeddings, and that
the photos are of a camera's quality. Of passers-by, only running totals are kept.
"""

import numpy as np

from doppel.arrays import Floats
from doppel.scoring.signatures import Signature
from doppel.visits import constants
from doppel.watchlist import Watchlist


class SharedConditions:
    """For one camera."""

    def __init__(self) -> None:
        self._people: tuple[str, ...] = ()
        self._totals: Floats = np.zeros((0, 2))
        """For each of those people, the sums of unnamed visitors' agreement with them: lists, and embeddings."""
        self._counts: Floats = np.zeros(0)
        self._unnamed = self._named = 0.0

    def count_match(self) -> None:
        self._fade()
        self._named += 1

    def count_stranger(self, watchlist: Watchlist, face: Signature) -> None:
        if len(watchlist):
            self._follow(watchlist)
            self._fade()
            self._totals += np.minimum(watchlist.agreements.with_each(face), constants.MOST_AGREEMENT)
            self._counts += 1
            self._unnamed += 1

    def allowance(self, watchlist: Watchlist, face: Signature, person: str) -> float:
        """The points by which strangers here outscore strangers elsewhere, against this person."""
        self._follow(watchlist)
        agreements, index = watchlist.agreements, watchlist.index(person)
        others = len(watchlist) - 1
        pair_lists, _ = agreements.with_one(face, index)
        visitor_lists, visitor_embeddings = _cautious(agreements.with_others(face, index), others)
        photo_lists, photo_embeddings = _cautious(agreements.of_photos(index), others)
        passer_lists, passer_embeddings = self._of_passers_by(index)
        signs = (
            constants.PAIR_LISTS * pair_lists
            + constants.VISITOR_LISTS * visitor_lists
            + constants.PHOTO_LISTS * photo_lists
            + constants.KNOWN_EMBEDDINGS * (visitor_embeddings + photo_embeddings)
            + constants.PASSER_LISTS * passer_lists
            + constants.PASSER_EMBEDDINGS * passer_embeddings
            + constants.POOR_PHOTOS * _poor_photos(agreements.poorness, index)
            + constants.FROM_A_CAMERA * watchlist.share_from_cameras(person)
        )
        sureness = np.interp(signs, constants.SHARED_FROM_TO, (0, 1))
        # A long watchlist's threshold already stands above most of what shared conditions add.
        return float(sureness * np.clip(constants.SITE_THRESHOLD - watchlist.threshold(), *constants.ALLOWANCE))

    def _of_passers_by(self, index: int) -> Floats:
        """In a household most unnamed visits are the family's own, so they count only where they outnumber that."""
        strangers = max(0.0, self._unnamed - constants.MISSES_PER_MATCH * self._named)
        if not strangers:
            return np.zeros(2)
        counts = self._counts * strangers / self._unnamed
        levels: Floats = self._totals * (strangers / self._unnamed) / (counts[:, None] + constants.PRIOR_PAIRS)
        own_and_all: Floats = (levels[index] + levels.mean(0)) / 2
        return own_and_all

    def _fade(self) -> None:
        """The light changes, and so do people's photos."""
        self._totals *= constants.FADING
        self._counts *= constants.FADING
        self._unnamed *= constants.FADING
        self._named *= constants.FADING

    def _follow(self, watchlist: Watchlist) -> None:
        if watchlist.people is self._people:
            return
        totals, counts = np.zeros((len(watchlist), 2)), np.zeros(len(watchlist))
        for old, person in enumerate(self._people):
            if person in watchlist:
                new = watchlist.index(person)
                totals[new], counts[new] = self._totals[old], self._counts[old]
        self._people, self._totals, self._counts = watchlist.people, totals, counts


def discounted(score: float, allowance: float) -> float:
    """Shared conditions at most double a stranger's score."""
    return max(score - allowance, score / 2)


def _cautious(mean: Floats, pairs: int) -> Floats:
    """A mean over few pairs is drawn towards none."""
    return mean * (pairs / (pairs + constants.PRIOR_PAIRS))


def _poor_photos(of_each: Floats, index: int) -> float:
    """Of the person's photos and, as they often come from the same place, of up to three other people's."""
    own, others = float(of_each[index]), len(of_each) - 1
    usual = (float(of_each.sum()) - own) / max(others, 1)
    weight = min(others, 3)
    return (2 * own + weight * usual) / (2.5 + weight)
