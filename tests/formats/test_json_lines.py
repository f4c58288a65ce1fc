import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.reading import columns, lines, read
from tuimon.formats.items import Skipped
from tuimon.formats.json.bulk import BulkReader
from tuimon.formats.parsing.json_objects import read_objects
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.parsing.rows import rows_from_dicts
from tuimon.formats.registry import detect

NAMES = ["log-001/train.jsonl", "metrics.jsonl"]
GOOD = [lines({"step": step, "loss": 0.5}) for step in range(1, 61)]

numbers = st.floats() | st.integers(-(10**30), 10**30) | st.sampled_from(["NaN", "Infinity", "-Infinity"])
texts = st.sampled_from(
    ["", "1.5", " 2", "1_0", "1e999", "inf", "nan", "null", "true", "a: NaN", ":NaN", "é"]
)
cells = st.recursive(
    numbers | texts | st.booleans() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["x", "y", "_type"]), inner),
    max_leaves=4,
)
keys = st.sampled_from(["a", "b", "c/d", "é", 'q"', "k" * 300, ""])
rows = st.one_of(*[st.dictionaries(keys, numbers)] * 4, st.dictionaries(keys, cells))
any_lines = st.one_of(
    *[rows.map(json.dumps)] * 9,
    rows.map(lambda row: json.dumps(row, separators=(",", ":"))),
    st.sampled_from(["", '{"a":', "1}", '{"a":1}{"a":2}', "[1]", '{"a":1e999}', '{"a":1,"a":2}']),
)


@given(
    st.lists(st.lists(any_lines, min_size=1, max_size=4), min_size=1, max_size=4), st.sampled_from([1, 12])
)
def test_the_quick_way_gives_what_the_plain_way_gives(blocks, repeats):
    quick_faults, plain_faults = Faults(), Faults()
    reader = BulkReader(quick_faults)
    for block_lines in blocks * 2:
        block = "".join(line + "\n" for line in block_lines * repeats).encode()
        plain = list(read_objects(block, 1, plain_faults))
        expected = rows_from_dicts([row for _, row in plain], [line for line, _ in plain])
        assert columns(reader.read(block, 1, block.count(b"\n"))) == columns(expected)
        assert quick_faults.take() == plain_faults.take()


def test_sparse_keys_late_keys_and_nan_keep_to_the_quick_way(monkeypatch):
    def row(step):
        loss = float("nan") if step % 7 == 0 else 1 / step
        return {"step": step, "loss": loss, **({"val_acc": 0.5} if step % 9 == 0 and step > 100 else {})}

    parser = detect("/runs/metrics.jsonl", GOOD[0].encode()).parser()
    parser.feed(lines(*map(row, range(1, 100))).encode())
    parser.feed(lines(*map(row, range(100, 200))).encode())
    monkeypatch.delattr("tuimon.formats.json.bulk.rows_from_dicts")
    batches = parser.feed(lines(*map(row, range(200, 300))).encode())
    assert {name: len(batch.step) for batch in batches for name in batch.values} == {"loss": 100, "acc": 11}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("bad", "why"),
    [
        ('{"step": 30, "lo', "is not JSON"),
        ("Epoch 3 done", "is not JSON"),
        ("[1, 2]", "is not a JSON object"),
        ('{"step": "soon", "loss": 1}', "step"),
        ('{"step": 1e300, "loss": 1}', "step"),
        ('{"step": 30, "a":' + "[" * 40 + "]" * 40 + "}", "nested more than 32"),
        ('{"a":' * 200_000 + "1" + "}" * 200_000, "nested more than 32"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_costs_only_itself_and_is_counted(name, bad, why):
    found = read(name, "".join([*GOOD[:30], bad + "\n", *GOOD[30:]]))
    assert (len(found["train/loss"]), found.skipped) == (60, 1)
    assert found.reason.startswith("line 31 ")
    assert why in found.reason


@pytest.mark.parametrize("torn", ['{"step": 2, "lo', "\0" * 50])
def test_a_row_appended_to_a_torn_line_is_kept(torn):
    found = read("metrics.jsonl", "".join(GOOD[:5]) + torn + GOOD[5])
    assert (len(found["train/loss"]), found.skipped) == (6, 1)


def test_a_line_of_300_mb_is_passed_over_in_little_memory():
    parser, piece = detect("/runs/metrics.jsonl", GOOD[0].encode()).parser(), b"x" * 1_000_000
    tracemalloc.start()
    items = [item for _ in range(300) for item in parser.feed(piece)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert items == [Skipped(1, "line 1 is longer than 8 MiB")]
    assert peak < 30_000_000
    assert parser.feed(("\n" + GOOD[4]).encode())[-1].step.tolist() == [5]


def test_a_last_line_with_no_end_is_read_once_it_is_whole():
    assert read("metrics.jsonl", GOOD[0] + GOOD[1].strip())["train/loss"] == [(1, 0.5), (2, 0.5)]
    assert read("metrics.jsonl", GOOD[0] + GOOD[1][:-3])["train/loss"] == [(1, 0.5)]


def test_a_byte_order_mark_crlf_and_blank_lines_change_nothing():
    assert read("metrics.jsonl", "\ufeff" + "".join(GOOD).replace("\n", "\r\n\r\n")) == read(
        "metrics.jsonl", "".join(GOOD)
    )


def test_lines_may_end_in_a_bare_return():
    assert len(read("metrics.jsonl", "".join(GOOD).replace("\n", "\r"))["train/loss"]) == 60


def test_a_long_list_is_data_and_not_metrics():
    assert list(read("metrics.jsonl", lines({"step": 1, "loss": 1, "weights": [0] * 33})).points) == [
        "train/loss"
    ]


def test_a_first_line_wider_than_the_head_is_still_a_log():
    row = {**{f"layer_{n}/loss": 0.123456789 for n in range(2000)}, "step": 7}
    assert read("metrics.jsonl", lines(row))["train/layer_1999/loss"] == [(7, 0.123456789)]


def test_half_a_surrogate_pair_in_a_key_or_a_split_is_replaced():
    found = read("metrics.jsonl", lines({"step": 1, "split": "a\ud800", "loss\ud800": 1}))
    assert list(found.points) == ["a?/loss?"]


def test_a_line_in_another_encoding_is_named_as_such():
    found = read("metrics.jsonl", "".join(GOOD).encode() + '{"step": 61, "coût": 1}\n'.encode("cp1252"))
    assert (found.skipped, found.reason) == (1, "line 61 is not UTF-8")
