import json
import subprocess

import pytest

import tuimon
from tests.train.runs import events, folders, points, torchrun


def test_a_rank_above_zero_writes_nothing_but_keeps_its_meters(run, monkeypatch, capsys):
    monkeypatch.setenv("RANK", "1")
    with tuimon.Writer(run, sinks=[tuimon.Console(every=1)]) as writer:
        writer.log({"loss": 2})
        writer.log_text("note", "text")
        assert writer.meter("loss").last == 2
    assert not run.exists()
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("variable", "all_ranks"), [("RANK", True), ("SLURM_PROCID", False), ("OMPI_COMM_WORLD_RANK", False)]
)
def test_a_hinted_or_wanted_rank_has_its_own_folder(run, monkeypatch, variable, all_ranks):
    with tuimon.Writer(run, all_ranks=all_ranks) as writer:
        monkeypatch.setenv(variable, "3")  # known only by the first write
        writer.log({"loss": 2})
    assert folders(run) == ["log-001-rank3"]
    assert events(run, "start", "log-001-rank3")[0]["rank"] == 3


def test_a_certain_rank_wins_over_a_hint(run, monkeypatch):
    monkeypatch.setenv("SLURM_PROCID", "1")
    monkeypatch.setenv("RANK", "0")
    tuimon.Writer(run).close()
    assert folders(run) == ["log-001"]


def test_every_rank_resumes_from_the_history_of_rank_zero(writer, run, monkeypatch):
    writer.log({"loss": 1, "val/loss": 4})
    monkeypatch.setenv("RANK", "1")
    with tuimon.Writer(run, resume=True) as follower:
        assert (follower.step, follower.history("val/loss")) == (1, writer.history("val/loss"))


def test_reduce_without_ranks_changes_nothing(writer):
    for loss in writer.track([1, 3], "val", reduce=True):
        writer.log({"loss": loss})
    assert writer.history("val/loss")[0].value == 2


@pytest.mark.usefixtures("torch")
def test_under_torchrun_uneven_passes_reduce_to_the_same_means(run):
    code = """
        import json
        from torch import distributed
        writer = tuimon.Writer(RUN, all_ranks=True)
        distributed.init_process_group("gloo")
        rank = distributed.get_rank()
        for batches in ([[(1, 1), (float("nan"), 1)], [(5, 3)]], [[], [(7, 1)]]):
            for loss, weight in writer.track(batches[rank], "val", reduce=True):
                writer.log({"loss": loss, f"only{rank}": 1}, weight=weight)
        for _ in writer.track(range(9), "test", reduce=True):
            writer.log({"loss": rank})
            break
        distributed.destroy_process_group()
        sys.stdout.write(json.dumps(writer.state_dict()["history"]) + "\\n")
    """
    output = subprocess.run(torchrun(run, code), stdout=subprocess.PIPE, check=True).stdout
    first, second = (json.loads(line) for line in output.splitlines() if line.startswith(b"{"))
    assert all(first[key] == second[key] for key in first if key.startswith("val/"))
    for rank, folder in enumerate(["log-001", "log-001-rank1"]):
        assert points(run, "loss", "val", folder) == [(0, 4), (0, 7)]
        assert points(run, "loss/nonfinite", "val", folder) == [(0, 1)]
        assert points(run, "loss", "test", folder) == [(0, rank)]
        assert events(run, "start", folder)[0]["world_size"] == 2
