"""What a metric's name says about it."""

import re
from functools import lru_cache
from typing import Literal

Direction = Literal["min", "max"]

_CACHED_NAMES = 32_768


def _vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


_LOSSES = _vocabulary("loss losses nll xent crossentropy ce bce mse rmse mae msle perplexity ppl bpc bpb")
_LOWER = _LOSSES | _vocabulary("error errors err wer cer ter der eer mape smape fid kid lpips epe ece regret")
_HIGHER = _vocabulary(
    "acc accuracy top precision prec recall f fscore auc auroc auprc ap aps apm apl map ar iou miou dice "
    "mdice macc aacc pq bleu sacrebleu rouge rougel rougelsum meteor cider chrf psnr ssim snr sdr sisdr pesq "
    "stoi reward rewards rew return returns score success ndcg mrr mcc pearson spearman spearmanr fitness"
)
# With one of these, the metric is about a loss or a score without being one: loss_scale, reward_std.
_ABOUT = _vocabulary(
    "scale scaler weight weights coef coeff coefficient lambda std var variance count num nonfinite "
    "time runtime seconds lr len length threshold rejected"
)
_GRADIENTS = _vocabulary("grad grads gradient gradients")
_WHOLE = _vocabulary(
    "loss losses total train training val valid validation eval test step batch epoch avg mean lm"
)
_RIVALS = _vocabulary(
    "d g disc discr discriminator gen generator adv adversarial gan fake "
    "critic actor policy pg pi value vf q qf td"
)
_EPISODES = _vocabulary("reward rew return returns episode episodes episodic rollout")
_PREFERENCES = _vocabulary("chosen rejected margin margins accuracies")  # DPO has rewards, but fixed data
_RATIOS = _EPISODES | _vocabulary(
    "precision prec recall f auc auroc ap aps apm apl ar iou dice mcc pearson spearman corr "
    "explained ep success"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


@lru_cache(_CACHED_NAMES)
def words_of(name: str) -> tuple[str, ...]:
    """The lower-case words in `valLoss`, `bbox/AP50` or `metrics/mAP_0.5`."""
    # These have capitals inside a word.
    plain = re.sub(r"[mM]?(?:IoU|AP[sml]?(?![a-z]))", lambda match: f" {match[0].lower()} ", name)
    return tuple(word.lower() for word in _WORD.findall(plain))


def _subject(words: tuple[str, ...]) -> int | None:
    """The word that says what is measured. A loss wins (`loss_iou`), then an error (`top1_error`)."""
    for fits in (_names_a_loss, _LOWER.__contains__, _HIGHER.__contains__):
        for place in reversed(range(len(words))):
            if fits(words[place]):
                # `loss_weight` is no loss, but `weight_loss` and `length_loss` are.
                return place if _ABOUT.isdisjoint(words[place + 1 :]) else None
    return None


def _names_a_loss(word: str) -> bool:
    return word.endswith("loss") or word == "losses"


@lru_cache(_CACHED_NAMES)
def direction(name: str) -> Direction | None:
    """Whether lower or higher is better, or None where the name does not tell."""
    words = words_of(name)
    place = _subject(words)
    if place is None:
        return None
    return "max" if words[place] in _HIGHER else "min"


@lru_cache(_CACHED_NAMES)
def is_loss(name: str) -> bool:
    words = words_of(name)
    place = _subject(words)
    return place is not None and (_names_a_loss(words[place]) or words[place] in _LOSSES)


@lru_cache(_CACHED_NAMES)
def is_gradient_norm(name: str) -> bool:
    words = words_of(name)
    if "nonfinite" in words:
        return False
    return "gnorm" in words or "gradnorm" in words or ("norm" in words and not _GRADIENTS.isdisjoint(words))


@lru_cache(_CACHED_NAMES)
def is_main_loss(name: str) -> bool:
    """`loss` or `total_loss`, and not one of its parts such as `loss_bbox` or `loss_2`."""
    return is_loss(name) and _WHOLE.issuperset(words_of(name)) and not re.search(r"\d", name)


@lru_cache(_CACHED_NAMES)
def is_learning_rate(name: str) -> bool:
    words = words_of(name)
    return "lr" in words or "lrate" in words or ("learning" in words and "rate" in words)


@lru_cache(_CACHED_NAMES)
def has_moving_target(name: str) -> bool:
    """A sign of a GAN or of reinforcement learning, whose losses rise and jump in good health."""
    words = words_of(name)
    if is_loss(name):
        return not _RIVALS.isdisjoint(words) or words[-1].removesuffix("loss") in _RIVALS
    return not _EPISODES.isdisjoint(words) and _PREFERENCES.isdisjoint(words)


@lru_cache(_CACHED_NAMES)
def is_loss_scale(name: str) -> bool:
    words = words_of(name)
    return "scaler" in words or ("scale" in words and not {"loss", "grad", "amp"}.isdisjoint(words))


@lru_cache(_CACHED_NAMES)
def can_be_undefined(name: str) -> bool:
    """A ratio or a mean over things that a batch or an evaluation may lack."""
    return not is_loss(name) and not _RATIOS.isdisjoint(words_of(name))
