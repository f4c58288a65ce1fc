"""Leaves keys, tokens and passwords out of a command line before it is recorded."""

import re
from collections.abc import Sequence

LEFT_OUT = "***"

# The name must end with the word: `--tokenizer`, `--max-tokens` and `--key-dim` are settings.
_SECRET_NAME = re.compile(
    r"(?:^|[-_.])(?:(?:api|access|secret|private|auth|hf|hub|wandb)?(?:key|token)|api[-_]?(?:keys|tokens)"
    r"|secret|pass(?:word|wd|phrase)?|pwd|credentials?|auth|authorization)$|(?:password|secret)$",
    re.IGNORECASE,
)
_SETTING = re.compile(
    r"(?:^|[-_.])(?:eos|bos|pad|unk|mask|sep|cls|text|label|metric|step)[-_]?(?:token|key)$", re.IGNORECASE
)
_VALUE = r"""(?:"[^"]*"|'[^']*'|[^\s"',;&}]+)"""
# In a script for `sh -c`, JSON or a URL's query: NAME=VALUE, "NAME": VALUE, --NAME VALUE.
_NAMED_VALUE = re.compile(rf"""(?<![\w.-])(?=([\w.-]+)["']?\s*[=:]\s*({_VALUE})|(-[\w.-]+)\s+({_VALUE}))""")
_KNOWN_SHAPES = re.compile(
    r"(?<=://)[^/\s:@]*:[^/\s]+(?=@)|(?<=Bearer )\S+"
    r"|\b(?:hf_|gh[opsu]_|github_pat_|glpat-|sk-|xox[abp]-|wandb_v1_)(?=[\w-]*[A-Z0-9])[\w-]{20,}"
    r"|\bAKIA[0-9A-Z]{16}\b"
)


def without_secrets(command: Sequence[str]) -> list[str]:
    words = []
    for before, word in zip(["", *command], command, strict=False):
        name, equals, _ = word.partition("=")
        if re.fullmatch(r"-[\w.-]+", before) and _is_secret(before) and not word.startswith("--"):
            words.append(LEFT_OUT)
        elif equals and re.fullmatch(r"[\w.+-]+", name) and _is_secret(name):
            words.append(f"{name}={LEFT_OUT}")
        else:
            words.append(_without_named_secrets(_KNOWN_SHAPES.sub(LEFT_OUT, word)))
    return words


def _is_secret(name: str) -> bool:
    name = name.lstrip("+")  # Hydra's mark for a new setting
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return bool(_SECRET_NAME.search(name)) and not _SETTING.search(name)


def _without_named_secrets(text: str) -> str:
    for match in reversed(list(_NAMED_VALUE.finditer(text))):
        name = 1 if match[1] else 3
        if _is_secret(match[name]):
            text = text[: match.start(name + 1)] + LEFT_OUT + text[match.end(name + 1) :]
    return text
