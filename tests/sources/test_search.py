import os
import time

import pytest

from tests.sources.viewer import rows, write
from tuimon.sources import messages as m
from tuimon.sources.agent import limits
from tuimon.sources.agent.search import tree


def touch(folder, *names):
    for name in names:
        write(folder / name, b"1\n")


@pytest.fixture
def listed(monkeypatch):
    folders, list_folder = set(), tree.list_folder
    monkeypatch.setattr(
        tree,
        "list_folder",
        lambda path, *rest, **options: folders.add(path) or list_folder(path, *rest, **options),
    )
    return folders


def test_logs_and_configs_are_announced_and_the_rest_is_never_opened(view, logs):
    wanted = [".hydra/config.yaml", "args.yaml", "metrics.csv", "tb/events.out.tfevents.1.host", "train.log"]
    touch(logs, *wanted, "best.pt", "model.safetensors", "tokenizer.json", "train.py", ".metrics.csv.x1y2")
    touch(logs, ".git/log.txt", "env/pyvenv.cfg", "env/lib/log.txt", "log-001/media/table.csv")
    assert view(logs, file_names=["*tfevents*", ".hydra/*.yaml"]).sync().found(logs) == wanted


def test_a_tools_files_are_found_by_the_end_of_their_paths(view_either, logs):
    wanted = ["a/metrics/acc", "a/run-1.wandb", "mlflow.db"]
    touch(logs, *wanted, "a/acc", "a/metrics/deep/acc", "a/mymetrics/acc", "old-mlflow.db", "x.tfevents.1")
    viewer = view_either(logs, file_names=["*.wandb", "mlflow.db", "metrics/*"])
    assert viewer.sync().found(logs) == wanted


def test_a_file_is_announced_with_its_age(view_either, logs):
    yesterday = time.time() - 86_400
    os.utime(write(logs / "log.jsonl", rows(0, 3)), (yesterday, yesterday))
    (found,) = view_either(logs).sync().of(m.Found)
    assert found.age == pytest.approx(86_400, abs=600)


def test_a_pattern_can_ask_for_a_neighbour(view, logs):
    touch(logs, "a/resnet.py", "a/1.log.json", "b/resnet.py")
    viewer = view(logs, file_names=["*.py beside *.log.json"])
    assert viewer.sync().found(logs) == ["a/1.log.json", "a/resnet.py"]


def test_many_files_of_a_tool_are_not_taken_for_a_dataset(view, logs):
    touch(logs / "out", *(f"{number}.wandb" for number in range(300)))
    assert len(view(logs, file_names=["*.wandb"]).sync().heads) == 300


def test_a_log_that_appears_later_is_found(view_either, logs):
    viewer = view_either(logs).sync()
    viewer.has(write(logs / "a" / "log-001" / "train.jsonl", rows(0, 3)))


def test_a_missing_path_is_named_and_waited_for(view_either, logs):
    viewer = view_either(logs / "a").sync()
    assert viewer.problem("missing") == f"{viewer.source.path}: no such file or folder"
    assert not viewer.has(write(logs / "a" / "log.jsonl", rows(0, 3))).problems


def test_a_named_file_comes_with_its_configs_and_not_its_neighbours(view, logs):
    touch(logs, "odd.name", "other.jsonl", "config.json", "below/config.json")
    viewer = view(logs / "odd.name").sync()
    assert viewer.found(logs) == ["config.json", "odd.name"]
    assert viewer.of(m.Root) == [m.Root(str(logs / "odd.name"), str(logs / "odd.name"), True)]


def test_a_glob_gives_a_root_for_each_match_now_and_later(view, logs, monkeypatch):
    monkeypatch.chdir(logs)
    touch(logs, "lr1/log.txt", "other/log.txt")
    viewer = view("lr*").sync()
    touch(logs, "lr2/log.txt")
    assert [root.shown for root in viewer.sync().of(m.Root)] == ["lr1", "lr2"]


def test_a_folder_whose_name_looks_like_a_glob_is_taken_as_it_is(view, logs):
    touch(logs, "lr[1]/log.txt", "lr1/log.txt")
    assert view(logs / "lr[1]").sync().found(logs) == ["lr[1]/log.txt"]


def test_a_name_that_is_not_utf8_is_followed(view_either, logs):
    log = write(logs / os.fsdecode(b"caf\xe9 \xe2\x9c\x93\n") / "log.jsonl", rows(0, 3))
    assert view_either(logs).sync().content(log) == rows(0, 3)


def test_links_are_followed_once_and_loops_end(view, logs, tmp_path):
    touch(logs, "a/log.txt")
    touch(tmp_path, "scratch/log.txt")
    links = {"latest": "a", "a/up": "..", "self": "self", "gone.txt": "x", "top": "/", "far": "../scratch"}
    for name, target in links.items():
        (logs / name).symlink_to(target)
    (tmp_path / "scratch" / "back").symlink_to(logs)
    assert view(logs).sync().found(logs) == ["a/log.txt", "far/log.txt"]


def test_a_named_pipe_is_passed_over_or_refused(view, logs):
    os.mkfifo(logs / "log.jsonl")
    assert not view(logs).sync().heads
    assert view(logs / "log.jsonl").sync().problem("unreadable") == f"{logs}/log.jsonl: Not a regular file"


def test_a_log_that_turns_into_a_pipe_hangs_nothing(view, logs):
    log = write(logs / "log.jsonl", rows(0, 3))
    viewer = view(logs).sync()
    log.unlink()
    os.mkfifo(log)
    assert viewer.sync().content(log) is None


def test_a_crowd_of_annotations_is_not_opened_but_a_log_among_them_is(view, logs):
    touch(logs / "data", *(f"{number}.json" for number in range(150)), "metrics.json")
    assert view(logs).sync().found(logs) == ["data/metrics.json"]


def test_only_a_few_classes_of_an_image_dataset_are_listed(view, logs, listed):
    for label in range(100):
        touch(logs / "images" / f"n{label}", *(f"{number}.jpg" for number in range(20)))
    touch(logs, "run/log.txt")
    assert view(logs).sync().found(logs) == ["run/log.txt"]
    assert len(listed) < 40


def test_runs_full_of_checkpoints_are_not_taken_for_a_dataset(view, logs):
    for number in range(50):
        touch(logs / "sweep" / f"{number:02}", *(f"epoch{epoch}.pt" for epoch in range(25)))
    touch(logs, "sweep/49/log.txt")
    assert view(logs).sync().found(logs) == ["sweep/49/log.txt"]


@pytest.mark.parametrize(
    ("limit", "words"),
    [("MAX_DEPTH", "no deeper than 3"), ("MAX_FOLDERS", "stopped at 3"), ("MAX_ENTRIES", "first 3 entries")],
)
def test_a_search_that_stops_at_a_limit_says_so(view, logs, monkeypatch, limit, words):
    monkeypatch.setattr(limits, limit, 3)
    touch(logs, "a/b/c/d/e/log.txt", "f/log.txt", "g/log.txt", "h/log.txt")
    assert words in view(logs).sync().problem("limit")


def test_a_dataset_of_many_small_folders_leaves_room_for_the_runs(view, logs, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILES", 20)
    monkeypatch.setattr(limits, "NAMED_CROWD", 40)
    touch(logs / "scenes", *(f"{number}/pose.json" for number in range(30)))
    touch(logs / "people", *(f"{number}/face.json" for number in range(50)))
    touch(logs, "out/2025/may/a/metrics.csv")
    viewer = view(logs).sync()
    assert "out/2025/may/a/metrics.csv" in viewer.found(logs)
    assert "people: 50 folders were taken for a dataset" in viewer.problem("limit")


def test_files_of_one_name_are_passed_over_until_one_of_them_is_a_log(view_either, logs):
    touch(logs / "all", *(f"{number}/out{number}.csv" for number in range(300)))
    viewer = view_either(logs, follow=False).sync()
    assert len(viewer.heads) == limits.SIMILAR_NAMES
    viewer.source.send(m.Follow(next(iter(viewer.heads)), "lines", False))
    viewer.data = dict.fromkeys(viewer.heads)
    assert len(viewer.sync().heads) == 300
