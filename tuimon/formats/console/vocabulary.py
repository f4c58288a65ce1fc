"""What the words of a printed line mean: which name a measure of a model, a split or a time."""

import re
from functools import lru_cache

from tuimon.formats.console.shapes import Key
from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.dialects.naming import canonical
from tuimon.schema import TEST, TRAIN, TRAIN_AVG, VAL
from tuimon.splits import SPLIT_WORDS

DIALECT = Dialect()
_CACHED_NAMES = 16_384


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LOSSES = word_set("nll xent ce bce mse rmse mae ppl perplexity bpc bpb cost elbo objective crossentropy")
_ERRORS = word_set("mse rmse mae")  # losses by which a fitted model is judged too
_REWARDS = word_set("reward rewards rew return returns")
_SCORES = _REWARDS | word_set(
    "acc accuracy accuracies accu top prec precision recall auc auroc auprc ap map iou miou iu dice dsc bleu "
    "rouge cider psnr ssim fid lpips wer cer eer err error merror score ndcg mrr hr mcc pearson spearman "
    "fscore fmeasure kappa epe mape metric em sdr pesq chrf meteor ari nmi"
)
# After a measure, these make a setting or a time of it: loss_weight, loss scale, acc_steps.
_ABOUT = word_set(
    "scale scaler scaling weight weights coef coeff coefficient lambda factor threshold thresh thr thres "
    "time steps step_size code type fn function interval freq every k p rate_limit len length count"
)
_IN_OTHER_LANGUAGES = re.compile(
    "损失|損失|准确率|正确率|精度|손실|정확도|потер|perte|pérdida|perda|verlust", re.I
)
_SHORT_SCORE = re.compile(r"(?<![a-z0-9])(f1|r2|l[12]|[rp]@\d+|hits?@\d+)(?![a-z0-9])", re.I)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|训练|验证|测试|(?:(?!训练|验证|测试)[^\W\d_a-zA-Z])+")
_ONE_WORD = re.compile(r"[mM]?(?:IoU|IOU|IU|AP(?![a-zA-Z]))|[Cc]ross[ _-]?[Ee]ntropy")
_SPLITS = {
    **{word: split for word, split in SPLIT_WORDS.items() if split != TRAIN_AVG},
    **dict.fromkeys(("validating", "evaluating", "evaluate", "evaluated", "validated", "vali", "验证"), VAL),
    **dict.fromkeys(("learn", "trained", "训练"), TRAIN),
    "测试": TEST,
}
_SHORT_SPLITS = {"tr": TRAIN, "te": TEST, "ts": TEST, "tst": TEST, "va": VAL, "vl": VAL, **_SPLITS}
_SHORTENED = re.compile(rf"({'|'.join(_SHORT_SPLITS)})(?:[_ ]?(l|loss|acc)|[_ ](.+))", re.I)
_BOOSTER_SET = re.compile(r"([a-z]+)(?:_(\d+))?(?:'s |-|(?<=\d) )(.+)")
_OF_FOLDS = re.compile(r"(?:cv(?:_agg)?'s )+(.+)")  # their mean, of validation unless it says otherwise
_TIME_LEFT = re.compile(r"(^|_)eta($|_)|remain|(^|_)left$|^estimated|^etc$")
_MAY_CLOSE = re.compile("train|tuning|optimi|stop|epochs")  # many times quicker
_CLOSING = re.compile(
    r"""\b(?:training|train|fine-?tuning|optimization)\ (?:(?:is|has|was|has\ been|process|successfully)\ )*
        (?:completed?|finished|done|ended|over(?!\ \w))\b(?![:\ ]+[\d.]+\ ?[%/])
    | \b(?:finish(?:ed)?|done|completed|end\ of)\ (?:the\ )?train(?:ing)?\b
        (?!\ (?:data|set|step|batch|sample))
    | \bstopped:\ `max_(?:epochs|steps)=|['"]train_runtime['"]:|\bepochs\ completed\ in\b
    | \btotal\ training\ time\b|\btraining\ time:?\ (?:\d+\ days?,\ )?\d+:\d\d:\d\d\s*$
    | \bafter\ training\ is\ done
    | (?P<early>\bearly[ -]?stop(?:ping|ped)?(?:[.!]*\s*$|,\ best|\ (?:triggered|at|after\ epoch)\b)
        |\bstopp(?:ing|ed)\ (?:training\ )?early\b)""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
OVERALL = word_set("overall all total mean average avg global macro micro")
FILLERS = word_set(
    "the a an of to from on in at for with by and or than is was are be as over after before about "
    "into per not got has have took takes"
)


@lru_cache(_CACHED_NAMES)
def words_of(name: str) -> tuple[str, ...]:
    plain = _ONE_WORD.sub(lambda match: f" {re.sub('[ _-]', '', match[0]).lower()} ", name)
    return tuple(word.lower() for word in _WORD.findall(plain))


def _subject(name: str, fits: frozenset[str], endings: tuple[str, ...]) -> bool:
    words = words_of(name)
    found = [at for at, word in enumerate(words) if word in fits or word.endswith(endings)]
    return bool(found) and _ABOUT.isdisjoint(words[found[-1] + 1 :])


@lru_cache(_CACHED_NAMES)
def names_loss(name: str) -> bool:
    return _subject(name, _LOSSES, ("loss", "losses")) and "time" not in words_of(name)


@lru_cache(_CACHED_NAMES)
def names_measure(name: str) -> bool:
    """Whether it is a loss or a score: what a line must hold to be taken without further proof."""
    if names_loss(name) or _subject(name, _SCORES, ("acc", "accuracy")):
        return True
    return bool(_SHORT_SCORE.search(name) or _IN_OTHER_LANGUAGES.search(name))


def names_result(name: str) -> bool:
    """Whether it is a measure by which a fitted model is judged: a score or an error, and no reward."""
    if names_loss(name):
        return words_of(name)[-1] in _ERRORS
    return _subject(name, _SCORES - _REWARDS, ("acc", "accuracy")) or bool(_SHORT_SCORE.search(name))


def says_closing(line: str) -> re.Match[str] | None:
    """Where a line says that training is over."""
    return _MAY_CLOSE.search(line.lower()) and _CLOSING.search(line)


def names_reward(name: str) -> bool:
    return not _REWARDS.isdisjoint(words_of(name))


def names_time(name: str) -> bool:
    return not word_set("time timing dt elapsed duration eta wall runtime").isdisjoint(words_of(name))


def names_rate_or_norm(name: str) -> bool:
    return not word_set("lr learning norm gnorm").isdisjoint(words_of(name))


def names_time_left(name: str) -> bool:
    return bool(_TIME_LEFT.search(canonical(name)))


def split_in(text: str) -> str:
    """The split that the last such word in a text names, or ""."""
    return next((_SPLITS[word] for word in reversed(words_of(text)) if word in _SPLITS), "")


def key_of(printed: str) -> Key:
    split, name = split_and_name(printed)
    return Key(name or printed, split)


@lru_cache(_CACHED_NAMES)
def split_and_name(printed: str) -> tuple[str, str]:
    """The split that a name holds, or "", and the rest. A split's word alone leaves no rest."""
    if printed.lower() in _SPLITS:
        return _SPLITS[printed.lower()], ""
    if printed.startswith("tim"):  # timing/testing
        return "", printed
    if match := _OF_FOLDS.fullmatch(printed):
        said, measure = split_and_name(match[1])
        return said or VAL, measure
    if (match := _BOOSTER_SET.fullmatch(printed)) and match[1] in _SPLITS:  # valid_1's auc, train-rmse
        return _SPLITS[match[1]], match[3] + (f"_{match[2]}" if match[2] else "")
    split, name, _ = DIALECT.meaning(printed)
    if split:
        return split, name
    if match := _SHORTENED.fullmatch(printed):  # trl, te_acc
        return _SHORT_SPLITS[match[1].lower()], "loss" if match[2] == "l" else match[2] or match[3]
    *lead, last = printed.split(" ")
    if lead and lead[-1].lower() in _SPLITS:  # Average validation loss
        return _SPLITS[lead[-1].lower()], last
    return split_in(printed), printed
