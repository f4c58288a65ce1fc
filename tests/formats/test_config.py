import random

import pytest

from tests.formats.damage import damaged
from tests.formats.reading import read
from tuimon.formats.registry import detect

# The total of steps and the number of epochs in each.
CONFIGS = {
    "args.yaml": ("epochs: 100\nlr0: 1e-2\n", (None, 100)),
    "ppo/args.yaml": ("max_steps: 200\ntotal_timesteps: 50000\n", (50000, None)),
    "config.yaml": ("SOLVER:\n  MAX_ITER: 90000\n", (90000, None)),
    "files/config.yaml": ("wandb_version: 1\nepochs:\n  desc: null\n  value: 7\n", (None, 7)),
    "hparams.yaml": ("opt: !!python/object:a.B {max_iter: 20}\nmax_epochs: 3\n", (None, 3)),
    "training_args.json": ('{\n "max_steps": -1,\n "num_train_epochs": 3.0\n}', (None, 3)),
    "config.py": ("import os\ntrain_cfg = dict(max_iters=8000)\nroot = os.getcwd()\n", (8000, None)),
    "env_config.json": ('{"env": {"max_steps": 200}}', (None, None)),
}


@pytest.mark.parametrize("name", CONFIGS)
def test_a_config_gives_its_total(name):
    text, totals = CONFIGS[name]
    found = read(name, text)
    assert (found.format, found.facts.total_steps, found.facts.epochs) == ("config", *totals)
    assert found.facts.config


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("config.py", "epochs = open({0!r}, 'w')\n"),
        ("config.yaml", "epochs: !!python/object/apply:builtins.open [{0!r}, w]\n"),
    ],
)
def test_a_config_is_never_run(name, text, tmp_path):
    assert "epochs" in read(name, text.format(str(tmp_path / "made"))).facts.config
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("name", ["config.yaml", "config.json", "config.py"])
def test_a_config_nested_without_end_says_nothing(name):
    assert read(name, '{"a":' * 200_000).facts.config is None


def test_yaml_aliases_unfold_only_so_far():
    text = "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
    assert len(repr(read("config.yaml", text).facts.config)) < 2_000_000


@pytest.mark.parametrize("name", CONFIGS)
def test_damage_never_crashes(name, fuzz_rounds):
    clean, dice = CONFIGS[name][0].encode(), random.Random(name)
    parser = detect(f"/runs/{name}", clean).parser()
    assert sum(len(parser.feed(damaged(clean, dice))) for _ in range(fuzz_rounds))
