import pytest

from tuimon.analysis.metrics import metric_names


@pytest.mark.parametrize(
    ("name", "better"),
    [
        ("loss", "min"),
        ("valLoss", "min"),
        ("loss_iou", "min"),
        ("top1_error", "min"),
        ("bbox/AP50", "max"),
        ("metrics/mAP_0.5", "max"),
        ("mIoU", "max"),
        ("loss_scale", None),
        ("reward_std", None),
        ("lr", None),
        ("", None),
        ("brier_score", "min"),
        ("fpr_at_95_recall", "min"),
        ("recall@10", "max"),
        ("f1_score", "max"),
        ("r2_score", "max"),
        ("top_5", "max"),
        ("score", "max"),
        ("neg_log_loss", None),
        ("neg_mean_squared_error", None),
        ("davies_bouldin_score", None),
        ("anomaly_score", None),
        ("accuracy_drop", None),
        ("error_reduction", None),
        ("attack_success_rate", None),
        ("top_p", None),
        ("f0_mean", None),
        ("codebook_perplexity", None),
        ("num_loss_tokens", None),
    ],
)
def test_a_name_tells_which_way_is_better(name, better):
    assert metric_names.direction(name) == better


@pytest.mark.parametrize(
    ("test", "fitting", "others"),
    [
        (metric_names.is_loss, "loss box_loss decode.loss_ce nll", "loss_weight loss/nonfinite glossary acc"),
        (metric_names.is_main_loss, "loss total_loss Loss/train loss_step", "loss_2 loss_bbox total"),
        (
            metric_names.is_gradient_norm,
            "grad_norm gradNorm gnorm grad_2.0_norm_total",
            "weight_norm grad_scale",
        ),
        (metric_names.is_learning_rate, "lr lr/pg0 learning_rate lr-Adam", "clr_loss rate"),
        (metric_names.is_loss_scale, "loss_scale grad_scale amp_scaler", "logit_scale loss"),
        (
            metric_names.has_moving_target,
            "d_loss lossG gen_loss value_loss ep_rew_mean",
            "loss d_model rewards/chosen",
        ),
    ],
)
def test_a_name_tells_what_a_metric_is(test, fitting, others):
    assert [name for name in f"{fitting} {others}".split() if test(name)] == fitting.split()
