import shlex

import pytest

from tuimon.redaction import without_secrets


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("train.py --api-key abc --lr 1", "train.py --api-key *** --lr 1"),
        ("train.py '--hub_token=a b' --password x", "train.py --hub_token=*** --password ***"),
        (
            "env WANDB_API_KEY=abc AWS_SECRET_ACCESS_KEY=d/e run",
            "env WANDB_API_KEY=*** AWS_SECRET_ACCESS_KEY=*** run",
        ),
        ("train.py +db.password=abc apiKey=d", "train.py +db.password=*** apiKey=***"),
        ("train.py --githubToken a --api-keys b,c", "train.py --githubToken *** --api-keys ***"),
        ("train.py postgres://me:abc@db/runs", "train.py postgres://***@db/runs"),
        ("train.py https://x/y?token=abc&a=1", "train.py https://x/y?token=***&a=1"),
        (
            "sh -c 'env HF_TOKEN=abc python t.py --token \"d e\" -v'",
            "sh -c 'env HF_TOKEN=*** python t.py --token *** -v'",
        ),
        ("""train.py '{"token": "abc", "lr": 1}'""", """train.py '{"token": ***, "lr": 1}'"""),
        (f"train.py --login hf_{'aB3' * 11}", "train.py --login ***"),
    ],
)
def test_secrets_are_left_out(typed, kept):
    assert without_secrets(shlex.split(typed)) == shlex.split(kept)


def test_settings_that_only_sound_like_secrets_are_kept():
    command = shlex.split(
        "train.py --tokenizer gpt2 --max-tokens 4096 --key-dim 64 --pad_token '<pad>' --use-auth --lr 1 "
        "--eosToken . --monkey=1 --data hf_datasets_cache_for_wikitext --url http://localhost:80/a"
    )
    assert without_secrets(command) == command
