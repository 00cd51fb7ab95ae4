import io
import unicodedata

import numpy as np
import PIL.Image
import PIL.ImageFile
import PIL.ImageOps
import pillow_heif
import pytest
import skimage.data

from doppel.errors import DoppelError, PhotoError
from doppel.faces.pairs import read_pairs
from doppel.finder import FaceFinder
from doppel.photos import Photo, list_people, read_photo
from doppeld.tools.scenes import COLLINS, HOPPER

PHOTO = PIL.Image.open(HOPPER.path).resize((256, 300))
Turn = PIL.Image.Transpose
STORED_FOR_ORIENTATION = [
    None,
    Turn.FLIP_LEFT_RIGHT,
    Turn.ROTATE_180,
    Turn.FLIP_TOP_BOTTOM,
    Turn.TRANSPOSE,
    Turn.ROTATE_90,
    Turn.TRANSVERSE,
    Turn.ROTATE_270,
]

pillow_heif.register_heif_opener()  # to write the format


@pytest.fixture(scope="module", params=["builtin", "opencv"])
def finder(request):
    return FaceFinder(
        request.param, request.getfixturevalue("shared") / "models" if request.param == "opencv" else None
    )


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def distance(content, expected):
    return np.abs(read_photo(content).astype(int) - np.asarray(expected.convert("RGB"))).mean()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_exif_orientation_is_honoured(orientation):
    turn, exif = STORED_FOR_ORIENTATION[orientation - 1], PIL.Image.Exif()
    exif[0x0112] = orientation
    assert distance(saved(PHOTO if turn is None else PHOTO.transpose(turn), "JPEG", exif=exif), PHOTO) < 5


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("RGB", "HEIF"), ("RGB", "AVIF"), ("RGB", "WEBP"), ("CMYK", "JPEG"), ("L", "JPEG"), ("P", "PNG"), ("RGB", "TIFF")],
)
def test_each_format_gives_the_same_pixels(mode, kind):
    assert distance(saved(PHOTO.convert(mode), kind), PHOTO.convert(mode)) < 6


def test_sixteen_bits_are_scaled_rather_than_clipped():
    deep = PIL.Image.fromarray(np.asarray(PHOTO.convert("L")).astype(np.uint16) * 257)
    assert distance(saved(deep, "PNG"), PHOTO.convert("L")) < 1


def test_what_is_transparent_stays_hidden():
    hidden = PHOTO.convert("RGBA")
    hidden.putalpha(0)
    assert np.ptp(read_photo(saved(hidden, "PNG"))) == 0


def test_a_face_is_found_in_48_megapixels(finder):
    face = finder.subject(read_photo(saved(PHOTO.resize((6400, 7500), PIL.Image.Resampling.NEAREST), "JPEG")))
    assert abs(face.pose.yaw) < 20


@pytest.mark.parametrize(("size", "shrink", "turn"), [((8064, 6048), 1, None), ((4032, 3024), 2, Turn.ROTATE_90)])
def test_a_small_face_is_measured_and_cut_from_the_full_size_photo(finder, size, shrink, turn):
    portrait, photo = PHOTO.reduce(shrink), PIL.Image.new("RGB", size, "gray")
    photo.paste(portrait, (3000, 1400))
    photo = Photo(saved(photo.transpose(turn) if turn else photo, "JPEG", quality=95))
    alone = finder.subject(np.asarray(portrait))
    for face in [finder.subject(photo)] + ([] if turn else [finder.central_face(photo)]):
        assert face.height == pytest.approx(alone.height, rel=0.15)
        assert len(face.crop) == pytest.approx(len(alone.crop), rel=0.15)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}], ids=str)
@pytest.mark.parametrize("trailer", [b"", bytes(99), b"\0\1vendor\xff\xff\x4e\xff\xda", b"ab\xff\xda\x60\0c"], ids=len)
def test_a_jpeg_needs_its_whole_picture_but_no_end_marker(options, trailer):
    whole = saved(PHOTO, "JPEG", comment=saved(PHOTO.reduce(8), "JPEG"), **options)
    assert np.array_equal(read_photo(whole[:-2] + trailer), read_photo(whole))
    with pytest.raises(PhotoError, match="truncated"):
        read_photo(whole[:-900] + trailer)
    assert not PIL.ImageFile.LOAD_TRUNCATED_IMAGES


def test_a_face_that_fills_the_photo_is_found(finder):
    tight = read_photo(HOPPER.path)[125:335, 170:360]
    assert finder.subject(tight).height > 150


def test_a_small_face_in_a_large_photo_is_found(finder):
    photo = np.full((1500, 2000, 3), 120, np.uint8)
    photo[200:500, 1500:1756] = PHOTO
    assert finder.subject(photo).height == pytest.approx(115, abs=25)


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_a_sideways_photo_with_no_exif_is_turned(finder, quarter_turns):
    face = finder.subject(np.rot90(np.asarray(PHOTO), quarter_turns))
    upright = finder.subject(np.asarray(PHOTO))
    assert abs(face.pose.roll - upright.pose.roll) < 10
    assert face.crop.mean() == pytest.approx(upright.crop.mean(), abs=8)


def test_a_photo_must_have_one_subject(finder):
    with pytest.raises(PhotoError, match="2 faces"):
        finder.subject(np.hstack([PHOTO, read_photo(COLLINS.path)[:300, 100:356]]))
    for empty in (np.zeros((1, 1, 3), np.uint8), np.zeros((2, 3000, 3), np.uint8), read_photo(COLLINS.path)[260:]):
        with pytest.raises(PhotoError, match="no face"):
            finder.subject(empty)


def test_things_are_not_faces(finder):
    assert [finder.central_face(photo) for photo in (skimage.data.coffee(), skimage.data.rocket())] == [None, None]


def test_a_mirrored_face_has_the_mirrored_photos_geometry(finder):
    photo = read_photo(COLLINS.path)
    ours, theirs = finder.subject(photo).mirrored(), finder.subject(photo[:, ::-1])
    assert ours.pose == pytest.approx(theirs.pose, abs=9)
    assert np.abs(ours.mesh_points - theirs.mesh_points).max() < 0.1 * theirs.detection.height


def test_yaw_holds_to_full_profile(shared):
    finder = FaceFinder("opencv", shared / "models")
    for pan in (-90, -45, 0, 45, 90):
        photos = sorted(shared.glob(f"data/pointing04/*/person??1??+0{pan:+}.jpg"))
        yaws = [finder.central_face(read_photo(photo)).pose.yaw for photo in photos]
        assert np.median(yaws) == pytest.approx(-pan, abs=13)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "not a photo"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a photo"),
        (saved(PHOTO, "JPEG")[:3000], "truncated"),
        (b"P4 20000 20000\n", "limit is 120 megapixels"),
    ],
    ids=["empty", "postscript", "truncated", "huge"],
)
def test_a_bad_photo_is_refused_with_its_cause(content, complaint):
    with pytest.raises(PhotoError, match=complaint):
        read_photo(content)


def test_folders_are_people_whatever_the_system_left_in_them(tmp_path):
    names = [f"{unicodedata.normalize(form, 'Zoë')}/{form}.JPG" for form in ("NFC", "NFD")]
    for name in [*names, "王/a.heic", "王/.DS_Store", "王/Thumbs.db", "王/._a.heic", ".git/config", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = {name: sorted(path.name for path in paths) for name, paths in list_people(tmp_path).items()}
    assert found == {"Zoë": ["NFC.JPG", "NFD.JPG"], "王": ["a.heic"]}


@pytest.mark.parametrize(
    "text",
    [
        "a,b,same\nx/1.jpg,2.jpg,1\n",
        "\ufeffA;B;Same\r\nx\\1.jpg;2.jpg;TRUE\r\n;;\r\n",
        'My pairs\n\nsame\t b \ta\nyes\t"2.jpg"\t x/1.jpg \n',
    ],
)
def test_pairs_are_read_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "x").mkdir()
    (tmp_path / "x/1.jpg").touch()
    (tmp_path / "pairs.csv").write_bytes(text.encode())
    (pair,) = read_pairs(tmp_path / "pairs.csv")
    assert (pair.a, pair.b, pair.same) == (tmp_path / "x/1.jpg", tmp_path / "2.jpg", True)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [(b"x,y\n", "header"), (b"a,b\n1.jpg,\n", "line 2"), (b"a,b\n1,2,3\n", "quote"), (b"a,b\n\xe9,2\n", "UTF-8")],
)
def test_bad_pairs_are_refused_with_their_cause(tmp_path, content, complaint):
    (tmp_path / "pairs.csv").write_bytes(content)
    with pytest.raises(DoppelError, match=complaint):
        read_pairs(tmp_path / "pairs.csv")
