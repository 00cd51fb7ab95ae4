"""Every number that decides how crops become visits, and visits decisions.

Scores are in points: each makes a stranger ten times rarer. Distances are in face heights, and times in seconds.
docs/accuracy.md names the recordings on which they were chosen.
"""

from doppel.scoring.descriptions import GLANCE
from doppel.visits.decisions import CropRequest

# Evidence

KEPT_CROPS = 6
FAIR_CLARITY, GOOD_CLARITY, CLEAR_CLARITY = 0.45, 0.6, 0.8
"""What it takes to be told from a look-alike, to be called unknown, and to be examined no more."""
WEIGHTY = 0.9
"""A crop with this share of the best one's clarity counts half as much. A poorer one does not place an event."""
SAME_FACE = ((0.2, 0.4, 0.6, 0.7), (3.5, 4.0, 5.0, 6.0))
"""By the poorer one's clarity: the score above which two crops show one face. Few strangers at one camera reach it."""
OTHER_FACE = ((0.24, 0.25, 0.4, 0.5, 0.6, 0.7, 0.8), (0.0, 1.1, 1.5, 2.2, 3.2, 3.8, 4.3))
"""And the score below which they show two. A visit's own crops fall under it about once in a hundred."""
SAME_SHOT = 0.7
"""A cosine above which two crops need no closer comparison."""
SAME_FACE_SHARE = ((2.3, 3.5), (0.8, 1.0))
OTHER_FACE_SHARE = ((0.0, 2.3, 3.5), (0.0, 0.45, 1.0))
"""Those scores are SFace's. A weaker embedder gets these shares of them, by its ``Scorer.doubtful``."""

# Joining

LONGEST_BREAK = 3.0
"""For which a face may be hidden and still be the same visit."""
LONGEST_BREAK_IN_A_CROWD = 6.0
"""For somebody named, while others are in view who may be hiding them."""
OVERLAP = 0.5
"""Tracks this close in time may be a face and its reflection, so their places need not agree."""
NEARBY, WALKING_SPEED = 1.5, 5.0
SHRINKING, GROWTH = 1.5, 2.5
"""How much a hidden face's height may change. Somebody who turns up much further off has begun a new approach."""
SAME_PLACE = 1.0

# Policy

MARGIN, MARGIN_BETWEEN_LOOK_ALIKES = 0.7, 0.45
"""The lead needed over the runner-up: in points, and as a share of the score."""
CLEAR_LEAD = 2.5
"""By which a second face must beat one that has the name already, where it cannot be shown that the two differ."""
NEAR_MISS = 1.0
NARROW_PASS, NARROW_PASS_WAIT = (1.0, 3.0), (0.7, 1.5)
"""When clear and when poor: a score that passes by less must go on passing for so long, while more crops come."""
CROPS_PER_TRY = 8
"""So many changes to the best crops give a stranger one more chance, which the threshold allows for."""
CAUTION_WHILE_POOR = 0.5
POOR_HEIGHT, POOR_CLARITY = (25, 50), (0.35, 0.5)
"""That caution applies in full at the first of each, in pixels or in clarity, and not at all from the second."""
ALONE_PENALTY, ALONE_SUPPORT = 1.0, 2.0
"""A single crop counts this much less than the pool, and only if the pool is this near to the threshold."""
OWN_CROP = 3.0
"""The score by which one crop shows a named person by itself: one stranger in a thousand reaches it."""
STRANGERS_BEST = 0.62
"""Four strangers in five score no more than this above the logarithm of the watchlist's size."""
LOWEST_DOUBT = 2.5
UNKNOWN_AFTER = 2.0
"""From a stranger's first good crop. Somebody enrolled who is still walking up is usually named by then."""

# Shared conditions

PAIR_LISTS, VISITOR_LISTS, PHOTO_LISTS, PASSER_LISTS = 2.0, 6.0, 6.0, 10.0
KNOWN_EMBEDDINGS, PASSER_EMBEDDINGS = 10.0, 5.0
POOR_PHOTOS, FROM_A_CAMERA = 25.0, 2.5
"""The weight of each sign. They are rounded from a logistic fit of one site's strangers against LFW's true pairs."""
SHARED_FROM_TO = (2.5, 5.0)
"""The sum of the signs at which the allowance begins, and is whole."""
SITE_THRESHOLD, ALLOWANCE = 6.2, (1.5, 3.0)
"""Strangers at a site were seen to reach 6, and its own people to pass 8. The allowance stays within those limits."""
PRIOR_PAIRS = 2.0
MOST_AGREEMENT = (0.6, 0.25)
"""What one visitor can add, in lists and in embeddings, since they may be the person after all."""
MISSES_PER_MATCH = 0.5
FADING = 0.97
"""What each visit leaves of the running totals."""

# Crop requests

FIRST_REQUEST = CropRequest(0.6, 1.2, GLANCE)
SETTLED_REQUEST = CropRequest(1.0, 1.6, GLANCE)
"""Often enough to notice that the track has moved to another face, and to keep the visit's best pictures."""
URGENT_REQUEST = CropRequest(0.0, 1.0, GLANCE)
CONFIRMING_REQUEST = CropRequest(0.3, 1.2, GLANCE)
DOUBTFUL_REQUEST = CropRequest(0.1, 1.1, GLANCE)
SLOWING = 0.03
"""Added to a doubtful visit's interval by each crop, up to that of a settled one."""

# Motionless faces

FRAMES_TO_TELL, STILL_FRAMES = 10, 50
"""The fewest frames that show a face at a picture's spot to be alive, and the most that are kept."""
STILL_REACH, STILL_JITTER = 0.5, 0.028
"""A picture's box strays as far as the first while something half covers it, and otherwise jitters by the second."""
STILL_FOR, LIKELY_STILL_FOR, SURELY_STILL_FOR = 2.0, 10.0, 30.0
"""Before its spot is remembered, before it stops standing in for its original, and before its event is marked."""
SAME_SPOT = 0.08
"""Under 2 cm. Somebody who stands where another stood is seldom so exact, and so still as well."""
NEAR_SPOT, HALF_COVERED_HEIGHTS = 0.4, (0.4, 1.3)
SPOT_MEMORY, MOST_SPOTS = 86400.0, 50
