import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.reading import read, write
from tuimon.formats.csv.bulk import read_plain
from tuimon.formats.items import RefusedError
from tuimon.formats.registry import why_not

CLEAN = "epoch,loss,val_loss\n1,1250.5,0.25\n2,0.5,\n3,0.125,0.75\n"
SAVED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "joined files": "\ufeff" + CLEAN.replace("\n2", "\n\ufeffepoch,loss,val_loss\n2"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n1", "\r\r\n1").replace("\n2", "\r2"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'epoch,loss,val_loss\n1,"1.250,5","0,25"\n2,"0,5",\n3,"0,125","0,75"\n',
    "thousands": CLEAN.replace("1250.5", '"1,250.5"'),
    "spaced thousands": CLEAN.replace("1250.5", "1\u202f250.5"),
    "percent": CLEAN.replace("0.25", "25%"),
    "wide digits": CLEAN.replace("0.25", "０．２５"),
    "tensor": CLEAN.replace("0.25", "\"tensor(0.25, device='cuda:0')\""),
    "letter case": CLEAN.replace("epoch", "EPOCH").replace("val_", "Val "),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "title": "Results, May,\n,,\n" + CLEAN,
    "sep line": "sep=,\n" + CLEAN,
    "units row": CLEAN.replace("\n", "\n-,-,-\n", 1),
    "comment": "# seed 1, lr 0.1\n" + CLEAN,
    "padding": CLEAN.replace(",", " ,  "),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "index column": ",epoch,loss,val_loss\n0,1,1250.5,0.25\n1,2,0.5,\n2,3,0.125,0.75\n",
    "repeated header": CLEAN.replace("\n2", "\nepoch,loss,val_loss\n2"),
    "notes of several lines": CLEAN.replace("\n", ',"a, b\r\n\nc ""d""\ne"\n').replace(
        ',"a, b\r\n\nc ""d""\ne"', ",note", 1
    ),
    "no last line end": CLEAN.strip(),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_gives_the_same_figures(how):
    found = read("log.csv", SAVED[how])
    assert found.points == read("log.csv", CLEAN).points
    assert found["train/loss"] == [(1, 1250.5), (2, 0.5), (3, 0.125)]
    assert not found.skipped


def test_a_comma_that_can_be_read_two_ways_is_refused_by_name():
    with pytest.raises(RefusedError, match=r"line 2: the comma in 1,250"):
        read("log.csv", "epoch;loss\n1;1,250\n2;1,125\n")


@pytest.mark.parametrize(
    ("bad", "why"),
    [
        ("4,1", "has 2 cells"),
        ('4,"1,2', "quote"),
        ("4,#DIV/0!,", "no number"),
        ("soon,1,2", "no usable epoch"),
    ],
)
def test_a_bad_row_costs_only_itself_and_is_counted(bad, why):
    found = read("log.csv", f"{CLEAN}{bad}\n5,2,3\n")
    assert ([step for step, _ in found["train/loss"]], found.skipped) == ([1, 2, 3, 5], 1)
    assert found.reason.startswith("line 5 ")
    assert why in found.reason


def test_half_a_number_at_the_end_of_a_growing_file_is_not_a_point():
    assert read("log.csv", CLEAN + "4,1,2.5e", [len(CLEAN)], live=True) == read("log.csv", CLEAN)


def test_a_header_wider_than_the_head_is_still_a_log():
    text = "step," + ",".join(f"layer_{n}/norm" for n in range(3000)) + "\n7" + ",0.5" * 3000 + "\n"
    assert read("log.csv", text)["train/layer_2999/norm"] == [(7, 0.5)]


plain = st.floats(allow_infinity=False).map(repr) | st.integers(-(10**25), 10**25).map(str) | st.just("")
odd = st.sampled_from(
    [" 1", " ", "1\r2", "inf", "-nan", "+1", ".5", "1e999", "true", "null", "[1", "1,2", '"3"']
)
table = st.lists(st.tuples(*[st.one_of(*[plain] * 12, odd)] * 3), min_size=1, max_size=5)


@given(table, st.sampled_from(["\n", "\r\n"]))
def test_the_quick_way_gives_what_the_plain_way_gives(rows, line_end):
    start = "step,loss,b,c\n" + "1,0.5,0.5,0.5\n" * 100
    text = start + "".join(f"{step},{','.join(row)}{line_end}" for step, row in enumerate(rows, 2))
    # The block that holds the header always goes the plain way.
    assert read("loss.csv", text, [len(start)]) == read("loss.csv", text)


def test_empty_cells_padding_and_nan_keep_to_the_quick_way():
    rows = read_plain(b"1,  0.5,\n2,nan,3\n", 1, ["step", "loss", "acc"])
    assert [rows.has(key).tolist() for key in ("loss", "acc")] == [[True, True], [False, True]]


@pytest.mark.parametrize("cell", ["-2.5", "−2.5"])
def test_a_negative_number_may_have_either_minus_sign(cell):
    assert read("log.csv", f"step,reward\n1,{cell}\n")["train/reward"] == [(1, -2.5)]


@pytest.mark.parametrize("cell", ["(2.5)", "2.5-", '"(2,5)"'])
def test_an_accountants_negative_is_reported_and_not_guessed_at(cell):
    found = read("log.csv", f"step,loss,reward\n1,0.5,{cell}\n")
    assert (list(found.points), found.skipped) == (["train/loss"], 1)
    assert "for reward, which is no number" in found.reason


def test_rows_that_gain_a_column_under_the_old_header_are_read_by_their_leading_cells():
    found = read("log.csv", f"{CLEAN}4,0.25,0.5,0.9\n5,0.125,0.5,0.9\n")
    assert (found["val/loss"][-2:], found.skipped) == ([(4, 0.5), (5, 0.5)], 0)
    assert found.notices == ["rows from line 5 have 4 cells, not 3; they are read up to val_loss"]


def test_where_columns_were_put_in_between_only_the_counter_and_the_losses_are_read():
    found = read("log.csv", "epoch,loss,f1,lr\n1,2.5,0.5,0.001\n2,1.5,7.5,0.6,0.001\n3,0.5,7.5,0.7,0.001\n")
    assert {key: len(points) for key, points in found.points.items()} == {
        "train/loss": 3,
        "train/f1": 1,
        "train/lr": 1,
    }


def test_rows_that_leave_out_their_last_cells_are_read():
    found = read("log.csv", "step,loss,val_loss\n1,2.5\n2,1.5\n3,0.5,0.75\n4,0.25\n")
    assert (len(found["train/loss"]), found["val/loss"]) == (4, [(3, 0.75)])


@pytest.mark.parametrize(
    "rows", ["4,0.25,2.5,3\n", "4,0,25,0,5\n4,0,25,0,5\n"], ids=["torn", "decimal commas"]
)
def test_wide_rows_that_are_no_new_form_are_skipped(rows):
    found = read("log.csv", f"{CLEAN}{rows}5,2,3\n")
    assert ([step for step, _ in found["train/loss"]], found.skipped) == ([1, 2, 3, 5], rows.count("\n"))


def test_a_log_with_no_header_has_its_columns_named_by_place():
    found = read("loss_log.csv", "100,2.5,0.25\n200,1.5,0.5\n")
    assert (found["train/column 2"], found["train/column 3"][-1]) == ([(100, 2.5), (200, 1.5)], (200, 0.5))
    assert "no header" in found.notices[0]


def test_a_file_with_a_vague_name_and_no_header_is_a_log_if_it_holds_a_falling_curve():
    assert len(read("results.csv", "".join(f"{at},{1 / at}\n" for at in range(1, 7)))["train/column 2"]) == 6


def test_a_header_may_be_a_comment_as_numpy_writes_it():
    assert read("a.csv", "# step,loss\n1.0e+00,2.5\n2.0e+00,1.5\n")["train/loss"] == [(1, 2.5), (2, 1.5)]


@pytest.mark.parametrize(("name", "text"), [("train.csv", b"1,2.5\n2,1.5\n"), ("log.csv", b"0.5,2\n0.1,1\n")])
def test_other_numbers_with_no_header_are_refused_for_that(name, text):
    assert "have no header" in why_not(f"/runs/{name}", text)


def test_a_folder_with_no_run_names_the_table_that_was_not_read(tmp_path):
    write(tmp_path, {"loss.csv": "0.5,2.5\n0.25,1.5\n"})
    done = subprocess.run(
        [sys.executable, "-m", "tuimon", "status", tmp_path], capture_output=True, text=True
    )
    assert "loss.csv: no training log: its rows of numbers have no header" in done.stderr
