import os

from tests.sources.viewer import write
from tuimon.sources.agent import limits


def test_media_come_whole_or_by_ranges(view_either, logs):
    image = write(logs / "media" / "a.png", bytes(range(100)))
    viewer = view_either(logs)
    assert viewer.fetch(image, logs).data == bytes(range(100))
    assert viewer.fetch(image, logs, [(5, 2), (98, 2)]).data == bytes([5, 6, 98, 99])


def test_a_pointer_gives_only_a_regular_file_inside_its_run(view_either, logs):
    run, outside = logs / "a", write(logs / "ab" / "private", b"private")
    small = write(run / "small", b"123")
    (run / "link").symlink_to(outside)
    os.mkfifo(run / "pipe")
    os.truncate(write(run / "huge", b""), limits.MAX_FETCH_BYTES + 1)
    viewer = view_either(logs)
    for name, ranges, why in [
        (outside, (), "outside its run"),
        (f"{run}/../ab/private", (), "outside its run"),
        (run / "link", (), "outside its run"),
        (run / "pipe", (), "Not a regular file"),
        (run / "huge", (), "over the limit of 64 MiB"),
        (run / "absent", (), "No such file"),
        (f"{run}/a\0b", (), "null"),
        (small, [(4, 2)], "no such range"),
        (small, [(-1, 1)], "no such range"),
    ]:
        answer = viewer.fetch(name, run, ranges)
        assert why in answer.error
        assert answer.data == b""
