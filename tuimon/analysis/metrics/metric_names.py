"""What a metric's name says about it."""

import re
from functools import lru_cache

from tuimon.model.series import Direction

_CACHED_NAMES = 32_768


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PERPLEXITIES = vocabulary("perplexity ppl")
_LOSSES = _PERPLEXITIES | vocabulary("loss losses nll xent crossentropy ce bce mse rmse mae msle bpc bpb")
_LOWER = _LOSSES | vocabulary(
    "error errors err wer cer ter der eer mape smape fid kid lpips epe ece regret brier fpr fnr"
)
_HIGHER = vocabulary(
    "acc accuracy top precision prec recall f fscore auc auroc auprc ap aps apm apl map ar iou miou dice "
    "mdice macc aacc pq bleu sacrebleu rouge rougel rougelsum meteor cider chrf psnr ssim snr sdr sisdr pesq "
    "stoi reward rewards rew return returns score success ndcg mrr mcc pearson spearman spearmanr fitness"
)
# These are scores only in this form: `top1` and `f1`, but not `top_p` or `f0`. A bare `score` is one,
# but `anomaly_score` and `davies_bouldin_score` are not.
_SCORE_FORMS = {
    "top": re.compile(r"top[-_ ]?\d", re.IGNORECASE),
    "f": re.compile(r"f[-_ ]?([12]|0[._]?5|score|measure|beta)", re.IGNORECASE),
    "score": re.compile(
        r"(^|/)((mean|avg|average|max|best|total|episode|game|val|eval|test|train|r2|inception|clip|bert)"
        r"[-_ ]?)*score([-_ /](mean|avg|max|best))?$",
        re.IGNORECASE,
    ),
}
# After a loss or a score, these make the metric one about it: loss_scale, reward_std, acc_gap.
_ABOUT = vocabulary(
    "scale scaler weight weights coef coeff coefficient lambda std stddev stdev stderr var variance count "
    "num nonfinite time runtime seconds lr len length threshold rejected tokens steps "
    "gap delta change drop decrease increase reduction improvement ratio"
)
# Anywhere in a name, these may turn its meaning round: neg_log_loss, false_accept_score.
_NEGATIONS = vocabulary("neg negative minus inv inverse")
_NO_SCORE = vocabulary(
    "false attack gap delta diff drop forgetting penalty entropy kl distance dist std num "
    "grad feature attention"
)
# A codebook's perplexity counts the codes in use, and rises in good health.
_CODEBOOKS = vocabulary(
    "codebook codebooks code codes vq fsq quantizer commit commitment usage pct prob recon router expert"
)
_GRADIENTS = vocabulary("grad grads gradient gradients")
_WHOLE = vocabulary(
    "loss losses total train training val valid validation eval test step batch epoch avg mean lm"
)
_RIVALS = vocabulary(
    "d g disc discr discriminator gen generator adv adversarial gan fake "
    "critic actor policy pg pi value vf q qf td"
)
_EPISODES = vocabulary("reward rew return returns episode episodes episodic rollout")
_PREFERENCES = vocabulary("chosen rejected margin margins accuracies")  # DPO has rewards, but fixed data
_RATIOS = _EPISODES | vocabulary(
    "precision prec recall f auc auroc ap aps apm apl ar iou dice mcc pearson spearman corr "
    "explained ep success"
)
# COCO's precisions and recalls as DETR logs them, in a list. The first is mAP.
COCO_SUMMARY = re.compile(r"coco_eval_(bbox|masks)/(?P<place>\d+)$")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


@lru_cache(_CACHED_NAMES)
def words_of(name: str) -> tuple[str, ...]:
    """The lower-case words in `valLoss`, `bbox/AP50` or `metrics/mAP_0.5`."""
    # These have capitals inside a word.
    plain = re.sub(r"[mM]?(?:IoU|AP[sml]?(?![a-z]))", lambda match: f" {match[0].lower()} ", name)
    return tuple(word.lower() for word in _WORD.findall(plain))


@lru_cache(_CACHED_NAMES)
def _subject(name: str) -> str | None:
    """The word that says what is measured. A loss wins (`loss_iou`), then an error (`top1_error`)."""
    if COCO_SUMMARY.search(name):
        return "ap"
    name = re.split(r"@|[_ ]at[_ ]", name)[0]  # fpr_at_95_recall is no recall
    words = words_of(name)
    for fits in (_names_a_loss, _LOWER.__contains__, _HIGHER.__contains__):
        for place in reversed(range(len(words))):
            form = _SCORE_FORMS.get(words[place])
            if fits(words[place]) and (form is None or form.search(name)):
                return None if _is_qualified(words, place) else words[place]
    return None


def _is_qualified(words: tuple[str, ...], place: int) -> bool:
    """Whether the other words change the subject. `loss_weight` is no loss, but `weight_loss` is."""
    if not _ABOUT.isdisjoint(words[place + 1 :]) or not _NEGATIONS.isdisjoint(words[:place]):
        return True
    if words[place] in _PERPLEXITIES:
        return not _CODEBOOKS.isdisjoint(words)
    return words[place] in _HIGHER and not _NO_SCORE.isdisjoint(words)


def _names_a_loss(word: str) -> bool:
    return word.endswith("loss") or word == "losses"


@lru_cache(_CACHED_NAMES)
def direction(name: str) -> Direction | None:
    """Whether lower or higher is better, or None where the name does not tell. See `figures.direction_of`."""
    subject = _subject(name)
    return None if subject is None else "max" if subject in _HIGHER else "min"


def is_loss(name: str) -> bool:
    subject = _subject(name)
    return subject is not None and (_names_a_loss(subject) or subject in _LOSSES)


def is_perplexity(name: str) -> bool:
    return _subject(name) in _PERPLEXITIES


def tells_of_a_codebook(name: str) -> bool:
    return not _CODEBOOKS.isdisjoint(words_of(name))


def is_total_loss(name: str) -> bool:
    """The sum of some parts, such as `loss/g/total`. A model may have several."""
    return is_loss(name) and "total" in words_of(name)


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
