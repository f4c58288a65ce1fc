import random
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.util.tensor_util import make_tensor_proto

from tests.formats import events
from tests.formats.damage import damaged
from tests.formats.events import NAME, event_file, scalar, tensor
from tests.formats.reading import read
from tuimon.formats.tfevents.events import EventDecoder

GOOD = [scalar("loss", step, 0.5) for step in range(200)]

tags = st.sampled_from(["loss", "val/loss", "é", "x" * 300, "y" * 5000, *(f"m{n}" for n in range(7))])
steps = st.sampled_from([0, 1, 127, 128, 2**14, 2**35, 2**49, 2**53, -1]) | st.integers(0, 300)
values = st.one_of(
    st.builds(events.value, tags, simple_value=st.floats(width=32)),
    st.builds(events.value, tags, tensor=st.floats(width=32).map(make_tensor_proto)),
    st.builds(events.value, tags, image=st.just({"encoded_image_string": b"x"})),
)
damage = [GOOD[3][:-6], b"\0" * 30, events.record(b"\x09junk"), events.image("in", 1, GOOD[3] * 3)]


@st.composite
def records(draw):
    tag, step = draw(tags), draw(steps)
    kinds = [
        lambda: scalar(tag, step, draw(st.floats(width=32)), draw(st.none() | st.floats())),
        lambda: tensor(tag, step, draw(st.floats(width=16)), dtype=draw(st.sampled_from(["f2", "f4", "f8"]))),
        lambda: tensor(tag, step, draw(st.integers(-9, 9)), draw(st.sampled_from(["scalars", "", "mesh"]))),
        lambda: events.image(tag, step, draw(st.binary(max_size=40))),
        lambda: events.event(step, *draw(st.lists(values, max_size=5))),
        lambda: draw(st.sampled_from(damage)),
    ]
    return draw(st.sampled_from(kinds))()


@given(st.lists(records(), min_size=1, max_size=14), st.randoms(use_true_random=False))
def test_the_quick_way_gives_what_the_plain_way_gives(kinds, dice):
    data = event_file(*dice.choices(kinds, k=120))
    # Pieces this small hold too few records for the quick way.
    quick, plain = (
        read(NAME, data, cuts) for cuts in ([dice.randrange(len(data))], range(100, len(data), 100))
    )
    assert (quick.points, quick.pointers, quick.skipped) == (plain.points, plain.pointers, plain.skipped)


def test_long_sparse_and_late_tags_between_images_keep_to_the_quick_way(monkeypatch):
    dice, names = random.Random(1), [f"{'deep/' * n}m{m}" for n in (0, 9, 70) for m in range(6)]
    logged = [(dice.choice(names[: 3 + n // 20]), n, dice.choice([0.5, float("nan")])) for n in range(3000)]
    data = event_file(
        *(scalar(*one) + events.image("in", 0, b"\0" * 500) * (one[1] % 100 == 0) for one in logged)
    )
    plain, decode = [], EventDecoder.decode
    monkeypatch.setattr(EventDecoder, "decode", lambda *args: plain.append(1) or decode(*args))
    found = read(NAME, data)
    for name in names:
        assert [step for step, _ in found[f"train/{name}"]] == [
            step for tag, step, _ in logged if tag == name
        ]
    assert len(plain) < len(logged) / 3


def test_events_of_several_changing_tags_keep_to_the_quick_way(monkeypatch):
    dice, names = random.Random(1), [f"{'deep/' * n}m{m}" for n in (0, 9, 30) for m in range(6)]
    rows = [
        {name: dice.randrange(99) for name in dice.sample(names, dice.randint(1, 5))} for _ in range(3000)
    ]
    summaries = ([events.value(name, simple_value=row[name]) for name in row] for row in rows)
    plain, decode = [], EventDecoder.decode
    monkeypatch.setattr(EventDecoder, "decode", lambda *args: plain.append(1) or decode(*args))
    found = read(NAME, event_file(*(events.event(step, *held) for step, held in enumerate(summaries))))
    for name in names:
        assert found[f"train/{name}"] == [(step, row[name]) for step, row in enumerate(rows) if name in row]
    assert len(plain) < len(rows) / 10


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i4", "i8", "u1", "bool"])
def test_a_tensor_of_any_type_is_a_scalar(dtype):
    assert read(NAME, event_file(tensor("loss", 3, 1, dtype=dtype)))["train/loss"] == [(3, 1)]


def test_a_plugin_that_is_named_only_once_holds_for_the_tag():
    found = read(NAME, event_file(tensor("curve", 1, 1.0, "pr_curves"), tensor("curve", 2, 1.0, ""), GOOD[0]))
    assert list(found.points) == ["train/loss"]


@pytest.mark.parametrize("at", range(len(GOOD[150])))
def test_a_flipped_byte_costs_only_its_record(at):
    bad = bytearray(GOOD[150])
    bad[at] ^= 0x10
    found = read(NAME, event_file(*GOOD[:150], bad, *GOOD[151:]))
    assert ([step for step, _ in found["train/loss"]], found.skipped) == ([*range(150), *range(151, 200)], 1)


@pytest.mark.parametrize("kept", [1, 11, 12, 20, len(GOOD[100]) - 1])
def test_a_torn_record_costs_only_itself(kept):
    found = read(NAME, event_file(*GOOD[:100], GOOD[100][:kept], *GOOD[101:]))
    assert (len(found["train/loss"]), found.skipped) == (199, 1)


def test_a_record_past_the_limit_is_passed_over(monkeypatch):
    monkeypatch.setattr("tuimon.formats.tfevents.records.MAX_RECORD_BYTES", 2**20)
    data = event_file(GOOD[0], events.image("huge", 1, bytes(2**20)), GOOD[2])
    found = read(NAME, data, range(5000, len(data), 100_000))
    assert (found["train/loss"], found.pointers, found.skipped) == ([(0, 0.5), (2, 0.5)], [], 1)
    assert "is over 1 MiB" in found.reason


@pytest.mark.filterwarnings("error")
def test_damage_under_a_sound_checksum_never_crashes(fuzz_rounds):
    dice = random.Random(2)
    clean = [
        GOOD[9],
        tensor("a", 1, 2.0),
        events.event(1, *(events.value(tag, simple_value=1) for tag in "cde")),
        tensor("b", 1, 2, dtype="f2"),
        tensor("args", 1, b'{"a":1}', "text"),
    ]
    bad = [events.record(damaged(dice.choice(clean)[12:-4], dice)) for _ in range(10 * fuzz_rounds)]
    found = read(NAME, event_file(*bad, scalar("last", 1, 0.5)))
    assert found["train/last"] == [(1, 0.5)]
    assert found.skipped


def test_keras_tags_pair_up_by_folder_and_keep_their_units_apart():
    epochs = (
        tensor("evaluation_loss_vs_iterations", 90 * n + 90, 2.0) + tensor("epoch_loss", n, 2.0)
        for n in range(3)
    )
    found = read(f"validation/{NAME}", event_file(*epochs))
    assert found["val/loss"] == [(0, 2), (1, 2), (2, 2)]
    assert found.own_steps == {"val/loss_vs_iterations"}
    assert found.facts.steps_are_epochs


def test_a_tag_that_counts_epochs_among_steps_has_its_own_steps():
    assert read(NAME, event_file(*GOOD, scalar("acc", 1, 0.5))).own_steps == {"train/acc"}


def test_a_tag_logged_as_each_epoch_begins_has_its_own_steps():
    data = event_file(scalar("lr", 5, 0.1), *GOOD[100:120], scalar("lr", 6, 0.1), *GOOD[120:140])
    assert read(NAME, data).own_steps == {"train/lr"}


def test_an_epoch_logged_after_its_step_gives_the_epochs_length():
    logged = [(tag, step, step / 80) for step in (10, 20) for tag in ("train/loss", "train/epoch")]
    assert read(NAME, event_file(*(scalar(*one) for one in logged))).facts.steps_per_epoch == 80


def test_values_are_the_very_floats_that_were_written():
    numbers = np.random.default_rng(0).normal(size=100).astype("f4").tolist()
    found = read(NAME, event_file(*(scalar("loss", 1, number) for number in numbers)))
    assert [struct.pack("d", value) for _, value in found["train/loss"]] == [
        struct.pack("d", n) for n in numbers
    ]
