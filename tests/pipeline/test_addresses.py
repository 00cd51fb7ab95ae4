import pytest

from doppeld.capture.addresses import urls
from doppeld.transport.wire import CameraPlan


@pytest.mark.parametrize(
    ("typed", "opened"),
    [
        ("rtsp://cam.local/live", ["rtsp://cam.local/live"]),
        (" RTSP://cam/live\n", ["rtsp://cam/live"]),
        ("rtsp://me:a#b@10.0.0.2:554/live", ["rtsp://me:a%23b@10.0.0.2:554/live"]),
        ("rtsp://me:a@b/c?@@10.0.0.2/live", ["rtsp://me:a%40b%2Fc%3F%40@10.0.0.2/live"]),
        ("rtsp://me:12/3@cam/live", ["rtsp://me:12%2F3@cam/live"]),
        ("rtsp://me:a%23b@cam/live", ["rtsp://me:a%23b@cam/live", "rtsp://me:a%2523b@cam/live"]),
        ("rtsp://me:100%@[::1]:554/live", ["rtsp://me:100%25@[::1]:554/live"]),
        ("http://cam.local/video?user=me@example.org", ["http://cam.local/video?user=me@example.org"]),
        ("http://me:pw@cam.local/a@b.c", ["http://me:pw@cam.local/a@b.c"]),
    ],
)
def test_a_password_in_the_url_is_encoded_exactly_once(typed, opened):
    assert urls(CameraPlan("", typed)) == opened


def test_a_separate_password_is_taken_literally():
    assert urls(CameraPlan("", "rtsp://old:old@cam/live", "a@b", "%23 ü")) == ["rtsp://a%40b:%2523%20%C3%BC@cam/live"]
