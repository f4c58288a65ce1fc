import pytest

from tests.formats.examples import EXAMPLES
from tests.formats.reading import load_one, read, write
from tuimon.store.loader import load

NAME, MONITOR = EXAMPLES["sb3-monitor"]
PRINTED = "".join(f"step {step} loss {1 / step:.3f}\n" for step in range(1, 30))


def shown(folder):
    return [(run.name, run.format, run.step, sorted(run.series)) for run in load([str(folder)])]


def test_episodes_stand_at_the_timesteps_so_far():
    found = read(NAME, MONITOR)
    assert found.points["train/episode_reward"] == [
        (20, -1.5, 0.5, "nan"),
        (50, 3.25, 1.5, "nan"),
        (90, 7, 2.5, "nan"),
    ]
    assert found["train/episode_length"] == [(20, 20), (50, 30), (90, 40)]
    assert (len(found.points), found.skipped, found.facts.config) == (2, 0, {"env_id": "CartPole-v1"})


def test_a_training_that_appends_goes_on_in_steps_and_time():
    found = read(NAME, MONITOR + b"9.0,10,0.25\r\n")
    assert found.points["train/episode_reward"][-1][:3] == (100, 9, 2.75)


def test_further_columns_are_metrics():
    found = read(NAME, '# {"t_start": 1.7e9}\nr,l,t,distance\n1,5,0.1,0.5\n')
    assert found["train/distance"] == [(5, 0.5)]


def test_a_total_for_all_environments_is_not_that_of_one(tmp_path):
    run = load_one(write(tmp_path, {NAME: MONITOR, "config.yml": "n_timesteps: 90\nn_epochs: 10\n"}))
    assert (run.step, run.total_steps, run.vitals.end_state) == (90, None, None)


@pytest.mark.parametrize("names", [("0.monitor.csv", "1.monitor.csv"), (f"train/{NAME}", f"eval/{NAME}")])
def test_each_environment_is_a_run(tmp_path, names):
    runs = load([str(write(tmp_path, {**dict.fromkeys(names, MONITOR), "notes.txt": "seed 3 looks odd\n"}))])
    assert [len(run.series["train/episode_reward"].step) for run in runs] == [3, 3]
    assert runs[0].name != runs[1].name


@pytest.mark.parametrize("place", ["", "monitors/", "a/eval/"])
@pytest.mark.parametrize(
    "other",
    [
        {"progress.csv": EXAMPLES["sb3"][1]},
        {f"tb/PPO_1/{EXAMPLES['tensorboard'][0]}": EXAMPLES["tensorboard"][1]},
        {"slurm-1.out": PRINTED},
        {"slurm-1.out": "starting\n"},
    ],
    ids=["progress", "events", "printed", "a job with no points"],
)
def test_beside_any_other_run_it_is_shown_only_when_named(tmp_path, other, place):
    before = shown(write(tmp_path, other))
    assert before
    assert shown(write(tmp_path, {place + NAME: MONITOR})) == before
    assert load_one(tmp_path / place / NAME).step == 90
