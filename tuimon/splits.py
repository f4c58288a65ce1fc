"""The split that a key names. The writer, the integrations and the readers of other logs all ask here."""

import re

from tuimon.schema import TEST, TRAIN, TRAIN_AVG, VAL

SPLIT_WORDS = {
    **dict.fromkeys(("train_avg", "avg_train"), TRAIN_AVG),
    **dict.fromkeys(("training", "train", "trn"), TRAIN),
    **dict.fromkeys(("validation", "validate", "valid", "val", "avg_val", "avg_valid"), VAL),
    **dict.fromkeys(("evaluation", "eval", "dev"), VAL),
    **dict.fromkeys(("testing", "test", "avg_test"), TEST),
}
# Elsewhere these may be a language, as in `bleu_tr`, so they count only with a loss or an accuracy.
_SHORT_WORDS = {"tr": TRAIN, "va": VAL, "vl": VAL, "te": TEST}
_SHORT_WORD, _LOSS_OR_ACCURACY = f"(?P<word>{'|'.join(_SHORT_WORDS)})", "(?P<name>loss|acc|accuracy)"
_WORD = f"(?P<word>(?ai:{'|'.join(SPLIT_WORDS)}))"

# The spellings that count. What is stored under a key must not surprise its author, so the writer takes few.
IN_WRITER = (r"(?P<outer>)(?P<word>train|val|test)/(?P<name>.+)",)
IN_FRAMEWORK = (r"(?P<outer>)(?P<word>train|val|valid|validation|eval|test)[_/](?P<name>.+)",)
IN_ANY_LOG = (
    rf"(?P<outer>){_WORD}(?:[/_. -]+|(?<=[a-z])(?=[A-Z][a-z]))(?P<name>.+)",  # val_loss, valLoss
    rf"(?P<outer>)(?P<name>.+)[/_. -]{_WORD}",  # Loss/val
    rf"(?P<outer>[^/]+/|ema_){_WORD}[/_](?P<name>.+)",  # metrics/val_loss, ema_val_loss
    rf"(?P<outer>){_SHORT_WORD}_{_LOSS_OR_ACCURACY}",
    rf"(?P<outer>){_LOSS_OR_ACCURACY}_{_SHORT_WORD}",
)
# `max_val`, `std_dev`, `t_test` and `Training vs. Validation Loss` name no split.
_NO_SPLIT = rf"(?i)(max|min|mean|avg|std|[a-z])_(val|dev|test)|{_WORD}[_ ](vs\.?|and)[_ ].+"


def split_of_key(key: str, spellings: tuple[str, ...] = IN_ANY_LOG) -> tuple[str | None, str]:
    """The split that a key such as `val_loss` names, if any, and the rest of the key."""
    match = next(filter(None, (re.fullmatch(form, key, re.DOTALL) for form in spellings)), None)
    if match is None or (spellings is IN_ANY_LOG and re.fullmatch(_NO_SPLIT, key)):
        return None, key
    return (SPLIT_WORDS | _SHORT_WORDS)[match["word"].lower()], match["outer"] + match["name"]
