import json
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from tests.formats.events import record
from tests.sources.viewer import append, rows, write
from tuimon.sources import messages as m
from tuimon.sources.agent.follow.preview import record_spans, sketch


def steps(data):
    return [json.loads(line)["step"] for line in data.splitlines()]


def test_a_big_file_is_sketched_before_its_history(view_either, logs):
    log = write(logs / "log.jsonl", rows(0, 100_000) + b'{"step":10')
    viewer = view_either(logs, preview=True).sync()
    (preview,) = viewer.of(m.Preview)
    assert viewer.messages.index(preview) < viewer.messages.index(viewer.of(m.Chunk)[0])
    seen = steps(preview.data)
    assert seen[:100] == list(range(100))
    assert seen[-100:] == list(range(99_900, 100_000))
    assert all(0 < later - earlier < 10_000 for earlier, later in pairwise(seen))
    assert viewer.content(log) == log.read_bytes()


def test_a_bar_with_no_line_feed_is_sketched_by_its_draws():
    data = b"".join(b"\r%7d/999999" % count for count in range(100_000))
    seen, _ = sketch(lambda size, offset: data[offset : offset + size], "lines", 0, len(data))
    assert len(seen) < len(data) / 10
    assert seen.endswith(b"  99998/999999\r")


def test_there_is_no_preview_of_a_small_file_or_unasked(view, logs):
    small, big = write(logs / "a.jsonl", rows(0, 10_000)), write(logs / "b.jsonl", rows(0, 100_000))
    assert not view(small, preview=True).sync().of(m.Preview)
    assert not view(big).sync().of(m.Preview)


def test_new_rows_come_ahead_of_the_history(view_remote, host, logs):
    log = write(logs / "log.jsonl", rows(0, 500_000))
    host.set_cable(bits_a_second=2e6)
    viewer = view_remote(logs, preview=True)
    viewer.until(lambda: viewer.content(log))
    append(log, rows(500_000, 500_003))
    viewer.until(lambda: len(viewer.of(m.Preview)) == 2)
    assert viewer.of(m.Preview)[1].data == rows(500_000, 500_003)
    assert len(viewer.content(log)) < log.stat().st_size / 4


def test_a_sketch_costs_the_same_however_long_the_file_is():
    line = b'{"loss":0.5}'.ljust(99) + b"\n"

    def cost(size):
        sizes = []

        def read(count, offset):
            sizes.append(count)
            return (line * (count // 100 + 2))[offset % 100 :][:count]

        data, end = sketch(read, "lines", 0, size)
        assert (set(data.splitlines(keepends=True)), end) == ({line}, size)
        return sum(sizes)

    assert max(cost(10**7), cost(10**12)) < 2_000_000


def test_a_sketch_of_events_is_whole_records_in_order_without_the_images():
    image = record(bytes(range(1, 250)) * 400)
    whole = b"".join(record(b"%030d" % n) + (image if n % 5000 == 0 else b"") for n in range(80_000))
    data, end = sketch(lambda count, offset: whole[offset : offset + count], "records", 0, len(whole))
    numbers = [int(data[start + 12 : start + 42]) for start in range(0, len(data), 46)]
    assert numbers == sorted(set(numbers))
    assert (numbers[0], numbers[-1], end) == (0, 79_999, len(whole))


@given(st.lists(st.binary(min_size=1, max_size=600), max_size=8), st.integers(0, 700), st.integers(0, 700))
def test_records_are_found_in_bytes_that_were_cut_anywhere(payloads, front, back):
    records = [record(payload) for payload in payloads]
    data = b"".join(records)
    stop = max(len(data) - back, 0)
    offset, expected = 0, []
    for whole in records:
        if front <= offset and offset + len(whole) <= stop:
            expected.append((offset - front, offset - front + len(whole)))
        offset += len(whole)
    assert list(record_spans(data[front:stop], False)) == expected
