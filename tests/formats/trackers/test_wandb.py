import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.damage import damaged
from tests.formats.reading import columns, load_one, write
from tests.formats.trackers import clients
from tests.formats.trackers import wandb_files as by_hand
from tests.formats.trackers.clients import points
from tests.sources.sshd import Host
from tuimon.formats.items import Facts
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.parsing.rows import rows_from_dicts
from tuimon.formats.registry import detect
from tuimon.formats.wandb.history import HistoryReader, as_dicts
from tuimon.formats.wandb.records import RecordJoiner
from tuimon.model.state import State
from tuimon.store.loader import Loader, load
from tuimon.store.on_demand.media import MediaReader
from tuimon.store.options import Options

FILE = "wandb/run-20240101_120000-abcd1234/run-abcd1234.wandb"
PICTURE = "47494638396101000100800000000000ffffff21f90401000000002c00000000010001000002024401003b"

# It fails, and is started again from its last checkpoint.
TRAINING = f"""
    import sys, wave, wandb
    is_resumed = len(sys.argv) > 1
    config = {{"lr": 0.1, "model": {{"depth": 2}}}}
    run = wandb.init(id="abcd1234", resume="allow", name="tiny", config=config)
    run.config.update({{"max_steps": 60}})
    run.define_metric("*", step_metric="updates")
    run.define_metric("val/brier", summary="max")
    for updates in (40, 50, 60) if is_resumed else (10, 20, 30):
        run.log({{"updates": updates, "loss": updates / 4, "grad": {{"norm": float("nan")}}}})
        print("step", updates, "loss", updates / 4)
    if not is_resumed:
        raise ValueError("bad batch")
    open("dot.gif", "wb").write(bytes.fromhex({PICTURE!r}))
    with wave.open("beep.wav", "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8))
    run.log({{
        "updates": 60,
        "val/brier": 0.5,
        "val/dot": wandb.Image("dot.gif"),
        "beep": wandb.Audio("beep.wav"),
        "weights": wandb.Histogram(np_histogram=([1, 3], [0, 2, 4])),
        "page": wandb.Html("<p>a &lt; b</p>"),
        "samples": wandb.Table(columns=["prompt", "score"], data=[["hello", 1]]),
    }})
    run.finish()
"""


def load_records(folder, records):
    return load_one(write(folder, {FILE: by_hand.framed(records)}))


@pytest.mark.parametrize("client", ["wandb", "old wandb"])
def test_a_real_run_that_fails_and_is_resumed_is_read_whole(client, tmp_path):
    folder = clients.run(client, tmp_path / "project", TRAINING, status=1)
    failed = load_one(folder)
    assert (failed.format, failed.step, failed.total_steps) == ("wandb", 30, 60)
    assert "tiny" in failed.name
    assert failed.config == {"lr": 0.1, "model": {"depth": 2}, "max_steps": 60}
    assert (failed.vitals.ending.state, failed.vitals.ending.error) == (State.FAILED, "ValueError: bad batch")
    assert failed.vitals.ending.traceback.startswith("Traceback (most recent call last):\n  File")
    printed = "".join(piece.text for output in failed.outputs for piece in output.text or ())
    assert "step 10 loss 2.5\nstep 20 loss 5.0\n" in printed

    (first,) = folder.glob("wandb/offline-run-*")
    first.rename(first.with_name("offline-run-20240101_120000-abcd1234"))  # the second may start as soon
    clients.run(client, folder, TRAINING, "resumed")
    with Loader([str(folder)], Options()) as loader:
        (run,) = loader.catch_up().runs
        media = {piece.name: piece for piece in MediaReader(loader, run).read(run.media)}
    assert run.vitals.ending.state is State.FINISHED
    assert points(run) == {
        "train/loss": [(step, step / 4) for step in range(10, 70, 10)],
        "train/grad/norm": [(step, "nan") for step in range(10, 70, 10)],
        "val/brier": [(60, 0.5)],
    }
    assert run.series["val/brier"].direction == "max"
    assert (media["dot"].split, media["dot"].step, media["dot"].data[:3]) == ("val", 60, b"GIF")
    assert media["beep"].data.startswith(b"RIFF")
    assert (media["weights"].edges.tolist(), media["weights"].mean) == ([0, 2, 4], 2.5)
    assert (media["page"].text, media["samples"].text) == ("a < b", "prompt: hello\nscore: 1")


@given(
    st.lists(st.sampled_from([1, 90, 32_747, 32_750, 32_754, 70_000]), max_size=5),
    st.lists(st.integers(0, 140_000), max_size=6).map(sorted),
)
def test_records_come_whole_however_the_file_is_cut(sizes, cuts):
    records = [bytes([number + 1]) * size for number, size in enumerate(sizes)]
    data, faults = by_hand.framed(records), Faults()
    joiner = RecordJoiner(faults)
    pieces = (data[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True))
    assert [record for piece in pieces for record in joiner.feed(piece)] == records
    assert not faults.take()
    assert not joiner.unfinished


def item(value, *path, key_field=2):
    names = b"".join(by_hand.field(key_field, name) for name in path)
    return by_hand.field(1, names + by_hand.field(16, value))


def assert_read_as_the_plain_way_does(blocks):
    quick_faults, plain_faults, first = Faults(), Faults(), 1
    reader = HistoryReader(quick_faults)
    for histories in blocks:
        dicts = as_dicts(histories, plain_faults)
        expected = rows_from_dicts(dicts, range(first, first := first + len(dicts)))
        rows, said = reader.read(histories)
        assert (rows.lines.tolist(), columns(rows)) == (expected.lines.tolist(), columns(expected))
        assert all(repr(row) in ("{}", repr(plain)) for row, plain in zip(said, dicts, strict=False))
        assert quick_faults.take() == plain_faults.take()


plain_items = st.builds(
    item,
    st.floats().map(repr).filter(lambda text: "n" not in text) | st.sampled_from(["7", "NaN", "-Infinity"]),
    st.sampled_from(["a", "b", "c/d", "eighteen_bytes_key", "\u20ac"]),
    key_field=st.sampled_from([1, 2]),
)
ODD_VALUES = ["", "true", "null", "[1,2]", "{}", '"1"', '1,"x":2', "1}\n{", "1\n", "1,2", "1e999", "9" * 130]
ODD_KEYS = [
    (),
    ("",),
    ("a", "b"),
    ('q"',),
    ("\\u0061",),
    ("a: NaN",),
    ("k" * 125,),
    (b"\x82\x01",),
    (b"\xff",),
]
odd_items = st.one_of(
    st.builds(item, st.sampled_from(ODD_VALUES), st.just("a")),
    st.builds(lambda value, path: item(value, *path), st.sampled_from(["", "1"]), st.sampled_from(ODD_KEYS)),
    st.sampled_from([by_hand.field(2, by_hand.field(1, 130)), by_hand.field(1, b""), b"\x0a\x7f"]),
)
histories = st.lists(st.one_of(plain_items, plain_items.map(bytes), odd_items), max_size=3).map(b"".join)


@given(st.lists(st.lists(histories, max_size=3), max_size=3), st.sampled_from([1, 12]))
def test_the_quick_way_gives_what_the_plain_way_gives(blocks, repeats):
    assert_read_as_the_plain_way_does([block * repeats for block in blocks * 2])


@pytest.mark.parametrize("path", [("a",), *ODD_KEYS], ids=lambda path: repr(path)[:20])
def test_each_odd_item_is_read_as_the_plain_way_reads_it(path):
    number, picture = item("1.5", "loss"), item('{"_type":"image-file"}', "picture")
    assert_read_as_the_plain_way_does(
        [number, number + item(value, *path), last]
        for value in ["1", *ODD_VALUES]
        for last in (number, picture)
    )


def test_an_image_sends_only_its_own_row_the_plain_way():
    logged = [
        item("1", "loss"),
        item("2", "loss") + item('{"_type":"image-file"}', "picture"),
        item("3", "loss"),
    ]
    rows, dicts = HistoryReader(Faults()).read(logged)
    assert rows.column("loss").tolist() == [1, 2, 3]
    assert dicts == [{}, {"loss": 2, "picture": {"_type": "image-file"}}, {}]


def test_damage_is_read_the_quick_way_as_it_is_the_plain_way(fuzz_rounds):
    dice, clean = random.Random(3), item("1.5", "loss") + item("NaN", "lr") + item("12", "_step")
    kinds = [clean, clean, clean + item('{"a":["b c",1]}', "said")]
    blocks = ([dice.choice(kinds), damaged(dice.choice(kinds), dice)] for _ in range(10 * fuzz_rounds))
    assert_read_as_the_plain_way_does(blocks)


def test_nan_and_changing_keys_keep_to_the_quick_way():
    step = by_hand.field(2, by_hand.field(1, 130))
    logged = [item("NaN", "loss") + item("1", "lr") + step, item("2", "lr") + item("3", "acc"), b""]
    rows, dicts = HistoryReader(Faults()).read(logged)
    assert columns(rows)[0] == {"loss": [(1, "nan")], "lr": [(1, "1.0"), (2, "2.0")], "acc": [(2, "3.0")]}
    assert not dicts


def test_damage_costs_only_the_rest_of_its_block(tmp_path):
    data = bytearray(by_hand.framed(by_hand.history({"loss": step} for step in range(2000))))
    data[by_hand.BLOCK + 5000] ^= 1
    run = load_one(write(tmp_path, {FILE: bytes(data)}))
    found = points(run)["train/loss"]
    assert 1400 < len(found) < 2000
    assert found[-1] == (1999, 1999)
    assert all(step == value for step, value in found)
    assert "damaged" in run.warnings[0]


def test_a_record_that_is_no_message_costs_only_itself(tmp_path):
    first, second = by_hand.history([{"loss": 2}, {"loss": 1}])
    run = load_records(tmp_path, [first, b"\x12\x7f", second])
    assert (points(run), run.skipped_lines) == ({"train/loss": [(0, 2), (1, 1)]}, 1)


@pytest.mark.parametrize("key_field", [1, 2])
@pytest.mark.parametrize("odd", [{}, {"note": "x"}], ids=["only numbers", "with text"])
def test_rows_may_have_any_keys_in_any_order(tmp_path, key_field, odd):
    rows = [{"loss": 3, "acc": 0.1}, {"acc": 0.2, "loss": 2, **odd}, {"val_loss": 4}]
    assert points(load_records(tmp_path, by_hand.history(rows, key_field=key_field))) == {
        "train/loss": [(0, 3), (1, 2)],
        "train/acc": [(0, 0.1), (1, 0.2)],
        "val/loss": [(2, 4)],
    }


@pytest.mark.parametrize(
    ("rows", "steps"),
    [
        ([{"loss": 1, "trainer/global_step": step} for step in (49, 99, 149)], [49, 99, 149]),
        ([{"loss": 1, "iter": step} for step in (0, 100, 200)], [0, 100, 200]),
        ([{"loss": 1, "step": step} for step in (0, 1, 0, 1)], [0, 1, 2, 3]),
        ([{"val_loss": 1, "global_step": 7}, *[{"loss": 1}] * 4], [1, 2, 3, 4]),
    ],
    ids=["a framework's", "the script's", "not one that starts again", "not a stray one"],
)
def test_the_step_is_the_counter_that_most_rows_have(tmp_path, rows, steps):
    assert load_records(tmp_path, by_hand.history(rows)).series["train/loss"].step.tolist() == steps


def test_the_rows_of_the_keras_callback_are_epochs(tmp_path):
    rows = [{"epoch/epoch": epoch, "epoch/loss": 3 - epoch} for epoch in range(3)]
    run = load_records(tmp_path, [by_hand.step_metric("epoch/*", "epoch/epoch"), *by_hand.history(rows)])
    assert run.steps_are_epochs
    assert points(run) == {"train/epoch/loss": [(0, 3), (1, 2), (2, 1)]}


def test_the_step_metric_of_evaluations_alone_is_not_the_step(tmp_path):
    rows = [*[{"loss": 1, "epoch": 0}] * 9, {"val/acc": 0.5, "epoch": 0}] * 2
    run = load_records(tmp_path, [by_hand.step_metric("val/*", "epoch"), *by_hand.history(rows)])
    assert points(run)["val/acc"] == [(9, 0.5), (19, 0.5)]


@pytest.mark.parametrize("over_ssh", [False, True])
def test_a_live_run_moves_to_the_step_that_its_later_rows_show(tmp_path, over_ssh):
    rows = [{"val_loss": 9}, *({"loss": 1, "global_step": 10 * step} for step in range(1, 501))]
    records = by_hand.history(rows)
    data = by_hand.framed([*records, by_hand.exit_code(0)])
    folder = write(tmp_path / "project", {FILE: b""})
    options = Options(live=True, preview=True, ssh=Host(tmp_path / "host").ssh if over_ssh else None)
    with Loader([f"gpu3:{folder}" if over_ssh else str(folder)], options) as loader:
        steps = []
        for size in (0, len(by_hand.framed(records[:1])) + 9, by_hand.BLOCK, len(data)):
            with (folder / FILE).open("ab") as file:
                file.write(data[file.tell() : size])
            (run,) = loader.catch_up().runs
            steps.append(run.step)
    assert steps[0] is None
    assert 100 < steps[2] < steps[3] == 5000
    assert points(run) == {"val/loss": [(0, 9)], "train/loss": [(10 * step, 1) for step in range(1, 501)]}


@pytest.mark.parametrize(
    ("records", "state", "words"),
    [
        (
            [by_hand.printed("Traceback (most recent call last):\n  x\nE: caught\n"), by_hand.exit_code(0)],
            "finished",
            "",
        ),
        ([by_hand.exit_code(3)], "failed", "exit code 3"),
        ([by_hand.exit_code(255)], "stopped", "interrupted"),
        ([by_hand.field(23, b""), by_hand.exit_code(1)], "stopped", "pre-empted"),
    ],
)
def test_the_exit_record_ends_the_run(tmp_path, records, state, words):
    ending = load_records(tmp_path, records).vitals.ending
    assert (ending.state.value, ending.error or ending.reason) == (state, words)


@pytest.mark.parametrize(("version", "least", "most"), [("0.32.0", 15, 15), ("0.22.1", 20_000, 40_000)])
def test_an_old_client_may_be_a_block_late(version, least, most):
    data = by_hand.framed([by_hand.opening(version), *by_hand.history([{"loss": 1}] * 1000, seconds=60)])
    items = detect(f"/{FILE}", data).parser().feed(data)
    stated = [item.flush_seconds for item in items if isinstance(item, Facts) and item.flush_seconds]
    assert least <= stated[-1] <= most


def test_media_outside_the_run_are_not_pointed_to(tmp_path):
    row = {"loss": 1, "picture": {"_type": "image-file", "path": "../../secret.png"}}
    assert load_records(tmp_path, by_hand.history([row])).media == ()


def test_files_that_were_copied_into_one_folder_stay_apart(tmp_path):
    data = by_hand.framed(by_hand.history([{"loss": 1}]))
    assert len(load([str(write(tmp_path, {"run-aaaa.wandb": data, "run-bbbb.wandb": data}))])) == 2


def test_what_a_resumed_run_printed_is_no_run_of_its_own(tmp_path):
    second = FILE.replace("0101", "0102")
    printed = "".join(f"step {step} loss {1 / step:.3f}\n" for step in range(1, 30))
    data = by_hand.framed(by_hand.history([{"loss": 1}]))
    files = {FILE: data, second: data, second.replace("run-abcd1234.wandb", "files/output.log"): printed}
    assert load_one(write(tmp_path, files)).outputs[0].file.endswith("output.log")
