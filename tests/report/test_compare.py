import csv
import json
import math
import re

import pytest

from tests.runs import tuimon, write_attempt
from tests.sweeps import write_ragged, write_trial


@pytest.fixture(scope="module")
def ragged(tmp_path_factory):
    return write_ragged(tmp_path_factory.mktemp("ragged"))


def table(*arguments):
    return json.loads(tuimon("compare", *arguments, "--json", check=True).stdout)


def means(found):
    return [(row["name"], row["mean"] and round(row["mean"], 4)) for row in found["rows"]]


def test_runs_are_ranked_where_all_but_the_short_have_got_to(ragged):
    found = table(ragged)
    assert (found["metric"], found["x"], found["at"]) == ("val/loss", "step", 500)
    assert means(found) == [
        ("fast-a", 1.2),
        ("fast-b", 1.22),
        ("slow-a", 1.3),
        ("slow-b", 1.34),
        ("young", None),
    ]
    assert found["rows"][0] == {
        "name": "fast-a",
        "runs": ["fast-a"],
        "n": 1,
        "mean": 1.2,
        "std": None,
        "config": {"lr": 0.1, "seed": 1},
    }


@pytest.mark.parametrize("flags", [["--group-by", "lr"], ["--seeds"]])
def test_groups_have_the_sample_standard_deviation(ragged, flags):
    first = table(ragged, *flags)["rows"][0]
    assert (first["name"], first["runs"], first["n"], first["config"]) == (
        "lr=0.1",
        ["fast-a", "fast-b"],
        2,
        {"lr": 0.1},
    )
    assert (first["mean"], first["std"]) == pytest.approx((1.21, 0.02 / math.sqrt(2)))


def test_another_point_metric_and_direction(ragged):
    assert means(table(ragged, "--at", "1050"))[:3] == [("slow-a", 1.2), ("slow-b", 1.24), ("fast-a", None)]
    assert means(table(ragged, "--metric", "val/acc"))[0] == ("fast-a", 0.9)
    assert means(table(ragged, "--higher", "val/loss"))[0] == ("slow-b", 1.34)


def test_at_equal_tokens_the_small_batches_win(ragged):
    found = table(ragged, "--x", "tokens", "--at", "4000")
    assert (found["x"], found["at"], means(found)[0]) == ("tokens", 4000, ("slow-a", 1.225))


def test_the_text_says_whether_the_lead_is_real(ragged, tmp_path):
    text = tuimon("compare", ragged).stdout
    assert "Over seeds: lr=0.1 leads by 0.11, more than the seeds' spread of 0.042." in text
    assert "No val/loss at step 500: young." in text
    for number, (lr, level) in enumerate([(1, 1.0), (1, 1.2), (2, 1.05), (2, 1.25)]):
        write_trial(tmp_path, f"run{number}", 100, level, lr=lr, seed=number)
    assert "lr=1 leads by 0.05, within the seeds' spread" in tuimon("compare", tmp_path, "--seeds").stdout


def test_a_seed_that_is_nan_is_named_and_left_out_of_the_mean(tmp_path):
    for seed, level in enumerate([1, 2, math.nan]):
        write_trial(tmp_path, f"run{seed}", 100, level, seed=seed)
    [row] = table(tmp_path, "--seeds", "--metric", "val/loss")["rows"]
    assert (row["n"], row["mean"], len(row["runs"])) == (2, 2.5, 3)
    assert (
        "left out of the mean: run2" in tuimon("compare", tmp_path, "--seeds", "--metric", "val/loss").stdout
    )


def test_names_stay_text_in_markdown_and_csv(tmp_path):
    write_trial(tmp_path, "=1+1", 100, -3, note="x", kind="@a|*b*")
    write_trial(tmp_path, "<b>", 100, 2, kind="$c$")
    markdown = tuimon("compare", tmp_path, "--to", "md").stdout.splitlines()
    assert markdown[2:4] == [r"| =1+1 | -2 | @a\|\*b\* |", r"| \<b\> | 3 | \$c\$ |"]
    first, _ = csv.DictReader(tuimon("compare", tmp_path, "--to", "csv").stdout.splitlines())
    assert (first["name"], first["mean"], first["kind"], first["at"]) == ("'=1+1", "-2.0", "'@a|*b*", "100")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--metric val/los", "is in none of these runs; choose from val/loss"),
        ("--metric loss", "could mean more than one"),
        ("--group-by rate", "choose from lr, seed"),
        ("--x val/loss", "does not rise"),
        ("--at 9999", "the last is at step 2,000"),
        ("--at 5", "the first is at step 100"),
        ("--at soon", "is not a number"),
    ],
)
def test_wrong_usage_names_its_cause(ragged, flags, message):
    done = tuimon("compare", ragged, *flags.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_metric_of_unknown_direction_has_no_winner(tmp_path):
    for name, value in {"a": 2, "b": 1}.items():
        write_attempt(tmp_path / name, {"val": [{"step": 1, "zorp": value}]})
    done = tuimon("compare", tmp_path)
    assert "leads" not in done.stdout
    assert "add --higher val/zorp" in done.stderr


def test_status_has_the_config_and_the_best_point(ragged):
    [run] = json.loads(tuimon("status", ragged / "fast-a", "--json").stdout)["runs"]
    assert run["config"] == {"lr": 0.1, "seed": 1}
    assert (run["metrics"]["val/loss"]["best"], run["metrics"]["val/loss"]["best_step"]) == (1.2, 500)
    assert run["metrics"]["train/tokens"]["best"] is None


def test_the_demo_sweep_has_a_winner_on_every_seed():
    lines = tuimon("demo", "--sweep", "--seconds", 0, check=True).stdout
    losses = dict(re.findall(r"^(\S+): finished.* val/loss (\S+)", lines, re.MULTILINE))
    assert len(losses) == 12
    assert set(sorted(losses, key=lambda name: float(losses[name]))[:3]) == {f"lr0.1-seed{n}" for n in "123"}


@pytest.mark.parametrize("form", [[], ["--to", "md"]])
def test_a_failed_run_that_sets_the_point_is_named(tmp_path, form):
    for name, last, end in (("a", 1000, "finished"), ("b", 1000, "finished"), ("c", 900, "failed")):
        logged = [{"step": step, "loss": 1 / step} for step in range(100, last + 1, 100)]
        write_attempt(tmp_path / name, {"val": logged}, end=end)
    told = "c (failed) sets the point; others reach step 1,000. --at N compares further on."
    assert told in tuimon("compare", tmp_path, *form).stdout
    assert "sets the point" not in tuimon("compare", tmp_path, "--at", "900", *form).stdout
