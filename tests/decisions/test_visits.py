import math
from dataclasses import replace

import pytest

from doppel.visits import Visits

HERE, BESIDE, FAR = (100, 100, 60, 80), (170, 100, 60, 80), (1700, 900, 60, 80)


def walk(visits, track, start, looks, box=HERE, end=True):
    """Five looks a second, swaying as people do."""
    decisions = []
    for number, look in enumerate(looks):
        seconds = start + number / 5
        decisions += visits.advance(seconds) + visits.observe(
            track, seconds, (box[0] + 9 * math.sin(seconds), *box[1:]), look, number
        )
    return decisions + (visits.end(track, seconds, box) if end else [])


def said(visits, decisions):
    return [(each.outcome, each.person or each.reason) for each in decisions + visits.advance(math.inf)]


def test_a_match_comes_once_and_as_soon_as_it_is_sure(cast):
    visits = Visits(cast.watchlist("ann"))
    looks = [cast.look("ann", 0.15, clarity=0.3), *(cast.look("ann") for _ in range(9))]
    (match,) = walk(visits, 7, 10, looks) + visits.advance(math.inf)
    assert (match.person, match.visit, match.decided_at) == ("ann", 7, 10.2)
    assert match.tokens == (1,) and match.margin > 3 and match.evidence.embedding_similarity > 0.85


def test_a_stranger_who_stays_is_unknown_within_three_seconds_and_once(cast):
    visits = Visits(cast.watchlist("ann"))
    (unknown,) = walk(visits, 1, 0, [cast.look("bob") for _ in range(60)]) + visits.advance(math.inf)
    assert unknown.outcome == "unknown" and unknown.decided_at <= 3


def test_a_stranger_who_leaves_is_unknown_within_three_seconds(cast):
    visits = Visits(cast.watchlist("ann"))
    assert walk(visits, 1, 0, [cast.look("bob")]) + visits.advance(1) == []
    assert [each.outcome for each in visits.advance(2.5) + visits.advance(math.inf)] == ["unknown"]


def test_everybody_is_unknown_to_an_empty_watchlist(cast):
    visits = Visits(cast.watchlist(others=0))
    assert said(visits, walk(visits, 1, 0, [cast.look("bob")])) == [("unknown", None)]


@pytest.mark.parametrize(
    ("flaw", "reason"),
    [
        ("small", "too_small"),
        ("soft", "blurred"),
        ("bowed", "turned_away"),
        ("dark", "too_dark"),
        ("covered", "covered"),
    ],
)
def test_a_poor_look_is_undetermined_and_says_why(cast, flaw, reason):
    visits = Visits(cast.watchlist("ann"))
    assert said(visits, walk(visits, 1, 0, [cast.look("bob", clarity=0.3, **{flaw: 1})])) == [("undetermined", reason)]


def test_a_track_with_no_look_still_gives_an_event(cast):
    visits = Visits(cast.watchlist("ann"))
    assert said(visits, visits.end(1, 0, HERE, "overloaded")) == [("undetermined", "overloaded")]


def test_what_is_no_face_matches_nobody(cast):
    visits = Visits(cast.watchlist("ann"))
    assert said(visits, walk(visits, 1, 0, [cast.look("ann", clarity=0.0)])) == [("undetermined", "not_a_face")]


def test_looks_too_poor_alone_name_a_person_together(cast):
    watchlist = cast.watchlist("ann")
    looks = [cast.scoring(watchlist, "ann", 3) for _ in range(6)]
    visits = Visits(watchlist)
    (match,) = walk(visits, 1, 0, [replace(look, clarity=0.24) for look in looks]) + visits.advance(math.inf)
    assert match.person == "ann" and match.frames > 1


def test_contrary_looks_outweigh_one_lucky_look(cast):
    watchlist = cast.watchlist("ann")
    lucky = replace(cast.scoring(watchlist, "ann", 6), clarity=0.24)
    alone, after_others = Visits(watchlist), Visits(watchlist)
    assert said(alone, walk(alone, 1, 0, [lucky])) == [("match", "ann")]
    others = [cast.look("bob", clarity=0.24) for _ in range(3)]
    assert [outcome for outcome, _ in said(after_others, walk(after_others, 1, 0, [*others, lucky]))] == [
        "undetermined"
    ]


@pytest.mark.parametrize(("then", "people"), [("the same", ["ann"]), ("nothing", ["ann"]), ("less alike", [])])
def test_a_narrow_pass_must_hold_for_a_moment(cast, then, people):
    watchlist = cast.watchlist("ann")
    narrow = replace(cast.scoring(watchlist, "ann", watchlist.threshold() + 0.5), clarity=0.55)
    less_alike = replace(narrow, embedding=narrow.embedding - 0.3 * cast.look("ann", 1).embedding, clarity=0.9)
    visits = Visits(watchlist)
    assert visits.observe(1, 0, HERE, narrow) == [] and visits.crop_request(1).interval < 0.5
    later = {"the same": [narrow], "nothing": [], "less alike": [less_alike]}[then]
    decisions = [each for look in later for each in visits.observe(1, 0.2, HERE, look)] + visits.advance(1)
    assert [each.person for each in decisions] == people


def test_a_narrow_pass_is_not_lost_when_its_track_jumps(cast):
    watchlist = cast.watchlist("ann")
    narrow, visits = cast.scoring(watchlist, "ann", watchlist.threshold() + 0.5), Visits(watchlist)
    decisions = walk(visits, 1, 0, [narrow, cast.look("bob"), cast.look("bob")])
    assert said(visits, decisions) == [("match", "ann"), ("unknown", None)]


def test_long_lingering_afar_does_not_drown_one_good_look(cast):
    visits = Visits(cast.watchlist("ann"))
    looks = [*(cast.look("haze", clarity=0.2) for _ in range(300)), cast.look("ann")]
    assert said(visits, walk(visits, 1, 0, looks)) == [("match", "ann")]


def test_the_threshold_follows_the_rate_and_the_watchlists_size(cast):
    short, long = cast.watchlist("ann", others=20), cast.watchlist("ann", others=2000)
    look = cast.scoring(short, "ann", 5)

    def named(watchlist, rate):
        visits = Visits(watchlist, lambda person: rate if person == "ann" else 1e-9)
        return said(visits, walk(visits, 1, 0, [look])) == [("match", "ann")]

    assert named(short, 1 / 500) and not named(long, 1 / 500)
    assert named(long, 1 / 10) and not named(short, 1 / 50_000)


def test_a_near_miss_is_undetermined_and_names_its_candidates(cast):
    watchlist = cast.watchlist("ann")
    visits = Visits(watchlist)
    walk(visits, 1, 0, [cast.scoring(watchlist, "ann", watchlist.threshold() - 0.4)])
    undetermined, possible = visits.advance(math.inf)
    assert (undetermined.reason, undetermined.person, possible.person) == ("inconclusive", None, None)
    assert [candidate.person for candidate in possible.candidates] == ["ann"]


def test_a_look_in_the_photos_own_pose_decides_if_the_others_lean_the_same_way(cast):
    watchlist = cast.watchlist("ann")
    leaning = cast.scoring(watchlist, "ann", watchlist.threshold() - 1)
    for clearest, people in ((leaning, ["ann"]), (cast.look("bob"), [])):
        posed = replace(cast.look("ann", 0.7), clarity=0.65)
        posed = replace(posed, embedding=0.8 * posed.embedding + 0.5 * clearest.embedding)
        assert [each.person for each in walk(Visits(watchlist), 1, 0, [*[clearest] * 6, posed])] == people


def test_twins_are_not_told_apart(cast):
    cast.relate("twin", "ann", 0.8)
    visits = Visits(cast.watchlist("ann", "twin"))
    walk(visits, 1, 0, [cast.look("ann", 0.8) for _ in range(5)])
    undetermined, possible = visits.advance(math.inf)
    assert undetermined.reason == "ambiguous" and {each.person for each in possible.candidates} == {"ann", "twin"}


def test_a_correction_stops_the_impostor_but_not_the_person(cast):
    cast.relate("impostor", "ann", 0.55)
    corrected = cast.watchlist("ann", negatives={"ann": [cast.look("impostor", 0.8)]})
    for watchlist, who, expected in (
        (cast.watchlist("ann"), "impostor", ("match", "ann")),
        (corrected, "impostor", ("undetermined", "corrected")),
        (corrected, "ann", ("match", "ann")),
    ):
        visits = Visits(watchlist)
        assert said(visits, walk(visits, 1, 0, [cast.look(who) for _ in range(3)])) == [expected]


@pytest.mark.parametrize(("who", "event"), [("ann", ("match", "ann")), ("bob", ("unknown", None))])
@pytest.mark.parametrize(("gap", "box", "events"), [(0.3, BESIDE, 1), (2, HERE, 1), (8, HERE, 2), (1, FAR, 2)])
def test_a_broken_track_is_one_visit_and_a_return_is_another(cast, who, event, gap, box, events):
    visits = Visits(cast.watchlist("ann"))
    decisions = walk(visits, 1, 0, [cast.look(who)]) + walk(visits, 2, gap, [cast.look(who)], box)
    assert said(visits, decisions) == [event] * events


@pytest.mark.parametrize("who", ["ann", "bob"])
def test_a_track_may_resume_before_it_is_known_to_have_ended(cast, who):
    visits = Visits(cast.watchlist("ann"))
    decisions = walk(visits, 1, 0, [cast.look(who)], end=False) + walk(visits, 2, 0.4, [cast.look(who)], end=False)
    decisions += visits.end(1, 0, HERE) + visits.end(2, 2, HERE)
    assert len(said(visits, decisions)) == 1


def test_whoever_steps_into_a_named_persons_place_does_not_get_their_name(cast):
    visits = Visits(cast.watchlist("ann"))
    decisions = walk(visits, 1, 0, [cast.look("ann")]) + walk(visits, 2, 1, [cast.look("bob", clarity=0.4)], end=False)
    assert visits.person(2) is None
    assert [outcome for outcome, _ in said(visits, decisions + visits.end(2, 1, HERE))] == ["match", "undetermined"]


def test_a_reflection_raises_no_second_alert(cast):
    visits = Visits(cast.watchlist("ann"))
    decisions = walk(visits, 1, 0, [cast.look("ann")], end=False) + walk(visits, 2, 0, [cast.look("ann")], FAR)
    assert said(visits, decisions) == [("match", "ann")]


def test_a_track_that_jumps_to_another_face_is_split(cast):
    visits = Visits(cast.watchlist("ann", "cat"))
    looks = [cast.look(who) for who in ("ann", "bob", "cat") for _ in range(3)]
    assert said(visits, walk(visits, 1, 0, looks)) == [("match", "ann"), ("match", "cat"), ("unknown", None)]


def test_two_tracks_that_swap_faces_stay_two_visits(cast):
    visits, decisions = Visits(cast.watchlist("ann")), []
    for number, faces in enumerate([("ann", "bob")] * 2 + [("bob", "ann")] * 3):
        for track, who in enumerate(faces):
            decisions += visits.observe(track, number / 5, (HERE, BESIDE)[track], cast.look(who))
    assert (visits.person(0), visits.person(1)) == (None, "ann")
    decisions += visits.end(0, 1, HERE) + visits.end(1, 1, BESIDE)
    assert said(visits, decisions) == [("match", "ann"), ("unknown", None)]


def test_a_named_head_keeps_its_name_when_it_turns_and_when_it_turns_back(cast):
    cast.relate("ann's profile", "ann", 0.45)
    visits = Visits(cast.watchlist("ann"))
    looks = [cast.look("ann"), *(cast.look("ann's profile", clarity=0.3, turned=1) for _ in range(20))]
    decisions = walk(visits, 1, 0, looks, end=False)
    assert visits.person(1) == "ann"
    decisions += walk(visits, 1, 5, [*(cast.look("ear", clarity=0.3) for _ in range(60)), cast.look("ann")])
    assert [each.person for each in decisions + visits.advance(math.inf) if each.person] == ["ann"]


def test_crops_are_asked_of_doubtful_tracks(cast):
    watchlist = cast.watchlist("ann")
    visits = Visits(watchlist)
    looks = cast.look("ann"), cast.look("bob"), cast.look("cat", clarity=0.4), cast.scoring(watchlist, "ann", 3.6)
    for track, look in enumerate(looks):
        walk(visits, track, 0, [look] * 3, end=False)
    named, stranger, poor, doubtful = (visits.crop_request(track).interval for track in range(4))
    assert named == stranger == 1 > poor > doubtful


def test_enrolling_and_forgetting_reach_those_in_view(cast):
    visits = Visits(cast.watchlist())
    assert walk(visits, 1, 0, [cast.look("ann")], end=False) == []
    visits.use(cast.watchlist("ann"))
    assert [each.person for each in visits.advance(1)] == ["ann"]
    visits.use(cast.watchlist())
    assert visits.advance(2) == [] and visits.person(1) is None


def test_enrolment_doubts(cast):
    watchlist = cast.watchlist("ann")
    ann, bob = cast.look("ann"), cast.look("bob")
    assert [each.person for each in watchlist.look_alikes(ann, "bob")] == ["ann"]
    assert watchlist.look_alikes(ann, "ann") == watchlist.look_alikes(bob) == []
    assert watchlist.disagrees(bob, "ann") and not watchlist.disagrees(ann, "ann")
    barely = cast.scoring(watchlist, "ann", watchlist.threshold() + 0.3)
    assert watchlist.resembles(ann, "ann") and not watchlist.resembles(barely, "ann")


def test_an_enrolled_relative_who_follows_gets_their_own_name(cast):
    cast.relate("beth", "ann", 0.5)
    visits = Visits(cast.watchlist("ann", "beth"))
    decisions = walk(visits, 1, 0, [cast.look("ann", 0.97)]) + walk(visits, 2, 1.6, [cast.look("beth", 0.97)])
    assert said(visits, decisions) == [("match", "ann"), ("match", "beth")]


def test_a_look_that_resembles_only_the_visit_continues_it(cast):
    cast.relate("ann today", "ann", 0.6)
    visits, today = Visits(cast.watchlist("ann", "cat")), cast.look("ann today", 1)
    ann, cat = cast.look("ann", 1), cast.look("cat", 1)
    poor = replace(today, embedding=1.2 * (today.embedding - 0.6 * ann.embedding) + 0.15 * cat.embedding, clarity=0.4)
    assert said(visits, walk(visits, 1, 0, [today]) + walk(visits, 2, 1, [poor])) == [("match", "ann")]


def test_a_match_keeps_no_crop_of_a_passer_by(cast):
    visits = Visits(cast.watchlist("ann"))
    walk(visits, 1, 0, [cast.look("bob", clarity=0.55) for _ in range(3)])
    (match,) = visits.observe(2, 2, HERE, cast.look("ann"), "ann")
    assert match.tokens == ("ann",)


def test_a_match_from_weak_looks_keeps_a_crop(cast):
    watchlist = cast.watchlist("ann", others=0)
    visits = Visits(watchlist, lambda person: 0.05)
    (match,) = walk(visits, 1, 0, [cast.scoring(watchlist, "ann", 2.5)]) + visits.advance(math.inf)
    assert match.tokens == (0,)


@pytest.mark.parametrize("gone", [False, True])
def test_the_real_person_is_announced_after_a_look_alike_was_named(cast, gone):
    watchlist = cast.watchlist("ann")
    look_alike, visits = cast.scoring(watchlist, "ann", watchlist.threshold() + 1.2), Visits(watchlist)
    cast.relate("ann today", "ann", 0.8)
    decisions = walk(visits, 1, 0, [look_alike] * 2, end=gone) + walk(visits, 2, 1, [cast.look("ann today")], BESIDE)
    assert [(each.person, each.visit) for each in decisions] == [("ann", 1), ("ann", 2)]


def test_a_look_alike_beside_the_real_person_gets_an_outcome_but_no_name(cast):
    watchlist = cast.watchlist("ann")
    look_alike, visits = cast.scoring(watchlist, "ann", watchlist.threshold() + 1.2), Visits(watchlist)
    cast.relate("ann today", "ann", 0.8)
    decisions = walk(visits, 1, 0, [cast.look("ann today")], end=False) + walk(visits, 2, 0, [look_alike] * 2, FAR)
    assert said(visits, decisions) == [("match", "ann"), ("undetermined", "ambiguous"), ("possible", None)]


@pytest.mark.parametrize("first_gone", [False, True])
def test_a_reflection_is_not_announced_however_long_the_person_has_stood_there(cast, first_gone):
    visits, ann = Visits(cast.watchlist("ann")), cast.look("ann")
    decisions = walk(visits, 1, 0, [ann] * 100, end=first_gone) + walk(visits, 2, 20, [cast.look("ann")], FAR)
    assert said(visits, decisions) == [("match", "ann")]


def test_a_relative_seen_poorly_just_after_a_named_person_has_their_own_outcome(cast):
    cast.relate("ann today", "ann", 0.8)
    cast.relate("sister", "ann today", 0.45)
    visits = Visits(cast.watchlist("ann"))
    decisions = walk(visits, 1, 0, [cast.look("ann today")])
    decisions += walk(visits, 1, 0.4, [cast.look("sister", 0.7, clarity=0.45)])
    assert [outcome for outcome, _ in said(visits, decisions)] == ["match", "undetermined"]


@pytest.mark.parametrize("again", ["ann", "new id"])
def test_somebody_forgotten_and_enrolled_again_in_view_is_announced(cast, again):
    cast.relate("new id", "ann", 1)
    visits = Visits(cast.watchlist("ann"))
    walk(visits, 1, 0, [cast.look("ann")], end=False)
    visits.use(cast.watchlist())
    assert visits.advance(1) == []
    visits.use(cast.watchlist(again))
    assert [each.person for each in visits.advance(2)] == [again]


@pytest.mark.parametrize("gone", [False, True])
def test_somebody_forgotten_leaves_no_pictures_and_hides_nobody(cast, gone):
    visits = Visits(cast.watchlist("ann"))
    walk(visits, 1, 0, [cast.look("ann")], end=gone)
    visits.use(cast.watchlist())
    decisions = [] if gone else visits.end(1, 0, HERE)
    decisions += walk(visits, 2, 1, [cast.look("bob", clarity=0.4)]) + visits.advance(math.inf)
    assert [(each.outcome, each.visit) for each in decisions] == [("undetermined", 2)]


@pytest.mark.parametrize(("last", "outcome"), [("ann", ("match", "ann")), ("cat", ("undetermined", "too_brief"))])
def test_a_last_look_at_another_face_has_its_own_outcome(cast, last, outcome):
    visits = Visits(cast.watchlist("ann"))
    looks = [cast.look(who) for who in ("bob", "bob", last)]
    assert set(said(visits, walk(visits, 1, 0, looks))) == {outcome, ("unknown", None)}


@pytest.mark.parametrize(("start", "box"), [(0, FAR), (20.2, FAR), (21, HERE)])
def test_a_last_look_does_not_announce_anybody_twice(cast, start, box):
    visits, ann = Visits(cast.watchlist("ann")), [cast.look("ann")]
    decisions = walk(visits, 2, start, ann, box, end=False) if start < 20 else []
    decisions += walk(visits, 1, 20, [cast.look("bob"), *ann]) + walk(visits, 2, max(start, 20.2), ann, box)
    assert said(visits, decisions) == [("match", "ann"), ("unknown", None)]
