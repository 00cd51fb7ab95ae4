"""Reading labels and drawing pairs. Neither opens a photo, so the files hold only their own names."""

import itertools

import numpy as np
import pytest

from doppel.errors import DoppelError
from doppel.evaluation.data import datasets
from doppel.evaluation.data.datasets import read_dataset
from doppel.evaluation.data.protocols import condition, draw_protocols, genuine_pairs, impostor_pairs, protocol_of
from doppel.evaluation.experiments.look_alikes import split_people
from doppel.evaluation.experiments.mining import nearest_strangers


def write(folder, files):
    for name, text in (files if isinstance(files, dict) else {name: name for name in files}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def pairs_of(dataset, protocol):
    names = ["/".join(photo.path.parts[-2:]) for photo in dataset.photos]
    return [(names[a], names[b], same) for a, b, same in zip(protocol.a, protocol.b, protocol.same, strict=True)]


LFW = [f"lfw_funneled/{name}/{name}_000{number}.jpg" for name in ("Al_B", "Cy_D") for number in (1, 2)]


@pytest.mark.parametrize(("start", "gap", "end"), [("", "\t", "\n"), ("\ufeff", " ", "\r\n"), ("\n", ",", "\n\n")])
def test_lfws_list(tmp_path, start, gap, end):
    lines = ["2 1", "Al_B 1 2", "Al_B 1 Cy_D 2", "Cy_D 1 2", "Cy_D 1 Al_B 2"]
    write(write(tmp_path, LFW), {"pairs.txt": start + end.join(lines).replace(" ", gap) + end})
    dataset = read_dataset(tmp_path / "pairs.txt")
    (protocol,) = dataset.listed
    assert pairs_of(dataset, protocol)[:2] == [
        ("Al_B/Al_B_0001.jpg", "Al_B/Al_B_0002.jpg", True),
        ("Al_B/Al_B_0001.jpg", "Cy_D/Cy_D_0002.jpg", False),
    ]
    assert (protocol.folds.tolist(), dataset.people) == ([0, 0, 1, 1], ["Al_B", "Cy_D"])


def test_lfws_development_list_with_its_photos_elsewhere(tmp_path):
    write(write(tmp_path, LFW), {"lists/pairsDevTest.txt": "1\nAl_B\t1\t2\nAl_B\t1\tCy_D\t2\n"})
    with pytest.raises(DoppelError, match="--photos"):
        read_dataset(tmp_path / "lists/pairsDevTest.txt")
    assert len(read_dataset(tmp_path / "lists/pairsDevTest.txt", tmp_path / "lfw_funneled").photos) == 3


@pytest.mark.parametrize(
    ("given", "count"), [(".", 2), ("Protocol", 2), ("Protocol/Split/FP", 1)], ids=["root", "protocol", "split"]
)
def test_cfps_files(tmp_path, given, count):
    frontal = [f"Data/Images/00{person}/frontal/0{number}.jpg" for person in (1, 2) for number in (1, 2)]
    profile = [f"Data/Images/00{person}/profile/01.jpg" for person in (1, 2)]
    lists = {
        f"Pair_list_{view}.txt": "".join(f"{number} ../{name}\r\n" for number, name in enumerate(names, 1))
        for view, names in (("F", frontal), ("P", profile))
    }
    splits = {"FP/01/same": "1,1", "FP/01/diff": "1,2", "FP/02/same": "4,2", "FP/02/diff": "3,1"}
    splits |= {"FF/01/same": "1,2", "FF/01/diff": "1,3"}
    write(tmp_path, frontal + profile)
    write(tmp_path / "Protocol", lists | {f"Split/{name}.txt": text for name, text in splits.items()})
    dataset = read_dataset(tmp_path / given)
    assert (len(dataset.listed), dataset.people, dataset.collection) == (count, ["001", "002"], "CFP")
    assert pairs_of(dataset, dataset.listed[0])[2] == ("frontal/02.jpg", "profile/01.jpg", True)
    assert dataset.listed[0].folds.tolist() == [0, 0, 1, 1]


def test_a_csv_of_photos_in_one_folder_names_nobody(tmp_path):
    write(write(tmp_path, ["1.jpg", "2.jpg", "3.jpg"]), {"p.csv": "a;b;same\n1.jpg;2.jpg;yes\n1.jpg;3.jpg;no\n"})
    dataset = read_dataset(tmp_path / "p.csv")
    assert dataset.owners[0] == dataset.owners[1] != dataset.owners[2]
    assert not dataset.is_named


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1.jpg,2.jpg\n", "line 2: the column `same`"),
        ("a,b,same\n1.jpg,2.jpg,1\n", "needs both pairs"),
        ("a,b,same\n", "needs both pairs"),
        ("a,b,same\n1.jpg,2.jpg,1\n1.jpg,9.jpg,0\n", "line 3: there is no photo"),
        ("10\t300\nAl_B\t1\t2\n", "has 1 pairs, but its first line announces 6000"),
        ("1\nAl_B\t1\t2\nAl_B\tx\tCy_D\t2\n", "line 3: expected"),
        ("", "needs a header row"),
    ],
)
def test_a_faulty_list_is_refused_with_its_cause(tmp_path, text, message):
    write(write(tmp_path, [*LFW, "1.jpg", "2.jpg"]), {"list": text})
    with pytest.raises(DoppelError, match=message):
        read_dataset(tmp_path / "list")


def test_a_folder_loses_its_label_files_and_copies(tmp_path, monkeypatch):
    write(tmp_path, {"a/1.JPG": "1", "a/1 copy.jpg": "1", "a/1.txt": "x", "b/2.pgm": "2", "b/Thumbs.db": "y"})
    assert [photo.path.name for photo in read_dataset(tmp_path).photos] == ["1 copy.jpg", "2.pgm"]
    with pytest.raises(DoppelError, match="filed under two people"):
        read_dataset(write(tmp_path, {"b/3.jpg": "1"}))
    monkeypatch.setattr(datasets, "MAX_PHOTOS", 3)
    with pytest.raises(DoppelError, match="the limit is 3"):
        read_dataset(tmp_path)


def drawn(folder, names):
    dataset = read_dataset(write(folder, names))
    return dataset, {protocol.title: protocol for protocol in draw_protocols(dataset, 200, None)}


def test_pointing_pairs_cross_sittings_within_their_pose_range(tmp_path):
    poses = itertools.product(range(1, 4), (1, 2), (-60, 0, 15), range(-90, 91, 15))
    names = [f"P{person}/personne0{person}{sitting}00{tilt:+}{pan:+}.jpg" for person, sitting, tilt, pan in poses]
    dataset, protocols = drawn(tmp_path, names)
    yaw, pitch, sitting = (condition(dataset, name) for name in ("yaw", "pitch", "sitting"))
    assert {yaw[i] for i, photo in enumerate(dataset.photos) if photo.path.stem.endswith("+75")} == {-75}
    for protocol in protocols.values():
        assert (sitting[protocol.a] != sitting[protocol.b]).all()
        assert set(pitch[protocol.a]) | set(pitch[protocol.b]) == {0, 15}
        assert np.array_equal(protocol.same, dataset.owners[protocol.a] == dataset.owners[protocol.b])
        assert protocol.same.mean() == 0.5
    across = protocols["Within 10° against over 70°"]
    assert (set(yaw[across.a]), set(abs(yaw[across.b]))) == ({0}, {75, 90})
    assert np.bincount(protocols["Any pose against any pose"].folds).tolist() == [40] * 10


def test_yale_pairs_cross_its_subsets_of_light(tmp_path):
    lamps = ("+000E+00", "-020E+10", "+000E+45", "+070E+00", "+000E+90", "-110E+15")
    dataset, protocols = drawn(tmp_path, [f"{p}/yaleB0{p}_P00A{lamp}.pgm" for p in (1, 2) for lamp in lamps])
    light = condition(dataset, "light").round()
    assert [set(light[protocol.b]) for protocol in protocols.values()][1:] == [{22}, {45}, {70}, {90, 109}]


def test_london_pairs_cross_expressions(tmp_path):
    views = itertools.product((1, 2), ("neutral", "smiling"), ("front", "left_3quarter", "right_profile"))
    dataset, protocols = drawn(tmp_path, [f"{person}/{mood}_{view}.jpg" for person, mood, view in views])
    assert set(pairs_of(dataset, protocols["Neutral frontal against smiling profile"])) == {
        (f"{a}/neutral_front.jpg", f"{b}/smiling_right_profile.jpg", a == b) for a in (1, 2) for b in (1, 2)
    }


@pytest.mark.parametrize("seed", range(5))
def test_drawing_gives_every_pair_once_when_there_are_few(seed):
    rng = np.random.default_rng(seed)
    owners = rng.integers(0, 5, 30)
    first, second = (np.flatnonzero(rng.random(30) < 0.6) for _ in range(2))
    for draw, same in ((genuine_pairs, True), (impostor_pairs, False)):
        every = {tuple(sorted((a, b))) for a in first for b in second if a != b and (owners[a] == owners[b]) == same}
        assert sorted(map(tuple, np.sort(draw(owners, first, second, 1000, rng)))) == sorted(every)


def test_no_split_tests_a_person_it_was_fitted_to():
    owners, photos, rng = np.arange(20).repeat(3), np.arange(60), np.random.default_rng(0)
    protocol = protocol_of("", *(draw(owners, photos, photos, 300, rng) for draw in (genuine_pairs, impostor_pairs)))
    splits = list(split_people(owners, photos, protocol))
    assert len({frozenset(split.fitting) for split in splits}) == 10
    for split in splits:
        tested = set(owners[protocol.a[split.tested]]) | set(owners[protocol.b[split.tested]])
        assert (len(tested), len(set(owners[split.fitting]))) == (12, 8)
        assert tested.isdisjoint(owners[split.fitting])


def test_mining_takes_the_nearest_stranger_and_never_oneself():
    vectors = {photo: np.array([np.cos(angle), np.sin(angle)]) for photo, angle in enumerate([0, 0.01, 0.2, 1.0, 1.1])}
    pairs = nearest_strangers(vectors | {5: None}, np.array([0, 0, 1, 2, 3, 4]))
    assert pairs.tolist() == [[3, 4], [1, 2], [0, 2]]
