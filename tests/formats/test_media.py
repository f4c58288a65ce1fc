import contextlib
import math
import random

import numpy as np
import pytest
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboardX.summary import histogram

from tests.formats import events
from tests.formats.damage import damaged
from tests.formats.reading import lines, read
from tuimon.formats.items import RefusedError
from tuimon.formats.media import decode
from tuimon.model.media import Audio, Image, Pointer, Text

HISTOGRAMS = Pointer("histogram", "", "", 0, file="media/histograms.jsonl")
LINE = {"split": "val", "name": "w", "step": 3, "count": 4, "nonfinite": 1, "min": 0, "max": 2, "std": "NaN"}
VALUES = np.random.default_rng(0).normal(5, 2, 1000)
RECORDS = {
    "image": events.image("val/x", 3, b"png"),
    "images": events.tensor("val/x", 3, [b"1", b"1", b"png", b"gif"], "images"),
    "audio": events.event(3, events.value("val/x", audio={"encoded_audio_string": b"wav"})),
    "clips": events.tensor("val/x", 3, [[b"wav", b"label"]], "audio"),
    "text": events.tensor("val/x/text_summary", 3, ["é".encode(), b"[b]"], "text"),
    "buckets": events.tensor("val/x", 3, [[0, 1, 1], [1, 2, 3]], "histograms", "f8"),
    "histogram": events.event(
        3, *Summary.FromString(histogram("val/x", VALUES, 30).SerializeToString()).value
    ),
}


def opened(record):
    data = events.event_file(record)
    (pointer,) = read(events.NAME, data).pointers
    return decode(pointer, data[pointer.offset : pointer.offset + pointer.size])


@pytest.mark.parametrize(
    ("kind", "type", "contents"),
    [
        ("image", Image, [b"png"]),
        ("images", Image, [b"png", b"gif"]),
        ("audio", Audio, [b"wav"]),
        ("clips", Audio, [b"wav"]),
        ("text", Text, ["é\n[b]"]),
    ],
)
def test_a_record_gives_its_media(kind, type, contents):
    found = opened(RECORDS[kind])
    assert found == [("val", "x", 3, content) for content in contents]
    assert all(isinstance(one, type) for one in found)


def test_a_plain_histogram_has_the_figures_of_its_values():
    (found,) = opened(RECORDS["histogram"])
    figures = found.count, found.min, found.max, found.mean, found.std
    assert figures == pytest.approx((1000, VALUES.min(), VALUES.max(), VALUES.mean(), VALUES.std()))
    assert found.counts.tolist() == np.histogram(VALUES, found.edges)[0].tolist()


def test_a_tensor_histogram_has_its_buckets():
    (found,) = opened(RECORDS["buckets"])
    assert (found.edges.tolist(), found.counts.tolist(), found.count, found.mean) == (
        [0, 1, 2],
        [1, 3],
        4,
        1.25,
    )


def test_a_record_that_has_changed_is_refused():
    with pytest.raises(RefusedError, match="damaged"):
        decode(Pointer("image", "val", "x", 3, tag="val/x"), RECORDS["image"].replace(b"png", b"gnp"))


def test_a_file_of_histograms_gives_each_sound_line():
    text = lines(
        {**LINE, "edges": [0, 1, 2], "counts": [1, 2]}, {**LINE, "edges": [1, 0], "counts": [1]}, LINE
    )
    first, empty = decode(HISTOGRAMS, text.encode() + b'{"split":"tr')
    assert (first.split, first.name, first.step, first.count, first.nonfinite) == ("val", "w", 3, 4, 1)
    assert (first.edges.tolist(), first.counts.tolist(), first.max) == ([0, 1, 2], [1, 2], 2)
    assert math.isnan(first.std)
    assert not len(empty.counts)


def test_a_file_with_no_histogram_is_refused():
    with pytest.raises(RefusedError, match="no line"):
        decode(HISTOGRAMS, b"hello\n")


def test_an_image_file_is_given_as_it_is():
    assert decode(Pointer("image", "val", "x", 3, file="media/x.png"), b"png") == [
        Image("val", "x", 3, b"png")
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", RECORDS)
def test_damaged_media_are_refused_and_never_crash(kind, fuzz_rounds):
    dice = random.Random(kind)
    (pointer,) = read(events.NAME, events.event_file(RECORDS[kind])).pointers
    for _ in range(fuzz_rounds):
        payload = bytearray(RECORDS[kind][12:-4])
        payload[dice.randrange(len(payload))] = dice.choice([0, 0x7F, 0xFF, dice.randrange(256)])
        with contextlib.suppress(RefusedError):
            assert decode(pointer, events.record(dice.choice([bytes(payload), damaged(payload, dice)])))
