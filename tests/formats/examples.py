"""A small log in each format and dialect, by the name that its file would have."""

import json

from tests.formats import events
from tests.formats.reading import lines

NAN = float("nan")


def _dllogger(step, data, time):
    return "DLLL " + lines({"timestamp": str(1.7e9 + time), "type": "LOG", "step": step, "data": data})


def _espnet(second, message):
    return f"[gpu1] 2024-05-01 10:00:{second:02},250 (trainer:7) INFO: {message}\n"


def _mm(lr=True, **row):
    return {**({"lr": 0.1, "memory": 9} if lr else {}), "data_time": 0.01, "time": 0.5, **row}


def _llama(step, remaining, **row):
    times = {"elapsed_time": f"0:00:{step:02}", "remaining_time": remaining}
    return {"current_steps": step, "total_steps": 25, **row, "percentage": 4 * step, **times}


_TEXTS = {
    "tuimon": (
        "log-001/train.jsonl",
        lines(
            {"step": 1, "timestamp": 1.7e9, "loss": 2.5},
            {"step": 2, "epoch": 0, "timestamp": 1.7e9 + 1, "loss": "NaN", "précision": 0.5},
            {"step": 3, "timestamp": 1.7e9 + 2, "loss": 1.5},
        ),
    ),
    "tuimon records": (
        "log-001/run.jsonl",
        lines(
            {"event": "start", "format": 1, "host": "gpu3", "pid": 41, "config": {"lr": 0.1}},
            {"event": "total", "total_steps": 50},
            {"event": "image", "name": "x", "step": 3, "path": "media/x.png"},
            {"event": "end", "state": "failed", "error": "boom"},
        ),
    ),
    "jsonl": (
        "metrics.jsonl",
        lines(
            {"config": {"lr": 0.1, "max_steps": 40}},
            {"step": 10, "time": "2024-05-01T10:00:00Z", "loss": "2.5", "grad": {"norm": 1}},
            {"step": 20, "time": "2024-05-01T10:00:05Z", "loss": NAN, "iou": [0.5, 0.25], "note": "é"},
            {"step": 20, "time": "2024-05-01T10:00:06Z", "split": "valid", "loss": 2},
        ),
    ),
    "csv": ("log.csv", '\ufeffMay\r\r\nStep;Loss;val_loss\r\n1;2,5;\r\n\r\n2;"1,25";3,5\r\n3;nan;\r\n'),
    "dllogger": (
        "nvlog.json",
        _dllogger("PARAMETER", {"epochs": 3}, 0)
        + _dllogger([1, 1, 2], {"train_loss": 4}, 1)
        + _dllogger([1, 2, 2], {"train_loss": 3}, 2)
        + _dllogger([1], {"train_loss": 3.5, "val.loss": 5}, 3)
        + _dllogger([2, 1, 2], {"train_loss": "2"}, 4)
        + _dllogger([], {"val.loss": 5}, 5),
    ),
    "detectron2": (
        "metrics.json",
        lines(
            {"data_time": 0.1, "eta_seconds": 10, "iteration": 19, "time": 0.5, "total_loss": 2},
            {"data_time": 0.1, "eta_seconds": 0, "iteration": 39, "time": 0.5, "total_loss": 1},
            {"bbox/AP": 31.5, "bbox/APs": NAN, "iteration": 40},
        ),
    ),
    "mmengine": (
        "20240501_100000/vis_data/scalars.json",
        lines(
            _mm(loss=2, epoch=1, iter=50, step=50),
            _mm(lr=False, mIoU=0.3, step=1),
            _mm(loss=1, epoch=2, iter=100, step=100),
        ),
    ),
    "mmcv": (
        "20240501_100000.log.json",
        lines(
            {"env_info": "linux", "config": "runner = dict(type='EpochBasedRunner', max_epochs=3)"},
            _mm(mode="train", epoch=1, iter=50, loss=3),
            _mm(mode="train", epoch=1, iter=100, loss=2),
            {"mode": "val", "epoch": 1, "iter": 500, "mAP": 0.25},
            _mm(mode="train", epoch=2, iter=50, loss=1),
        ),
    ),
    "detr": (
        "log.txt",
        lines(
            *(
                {
                    "train_lr": 0.1,
                    "train_loss": 2,
                    "test_coco_eval_bbox": [0.5, -1],
                    "epoch": n,
                    "n_parameters": 9,
                }
                for n in range(2)
            )
        ),
    ),
    "transformers": (
        "trainer_state.json",
        json.dumps(
            {
                "global_step": 25,
                "log_history": [
                    {"epoch": 0.8, "loss": 2, "step": 20},
                    {"epoch": 0.8, "eval_loss": 3, "step": 20},
                    {"epoch": 1.0, "train_loss": 2.2, "train_runtime": 9, "step": 25},
                ],
                "max_steps": 25,
            },
            indent=2,
        ),
    ),
    "llamafactory": (
        "trainer_log.jsonl",
        lines(
            _llama(10, "1 day, 0:00:15", loss=2),
            _llama(20, "0:00:05", loss=1),
            _llama(20, "0:00:05", eval_loss=3),
            _llama(25, "0:00:00"),
        ),
    ),
    "lightning": (
        "version_0/metrics.csv",
        "epoch,lr-Adam,step,train_loss_epoch,train_loss_step,val_loss\n"
        ",0.1,49,,,\n0,,49,,2.5,\n0,,60,,,3\n0,,60,2.75,,\n1,,99,,1.5,\n",
    ),
    "ultralytics": (
        "results.csv",
        "  epoch,  time,  train/box_loss,  metrics/mAP50(B),  lr/pg0\n"
        "      1,   9.5,             1.5,              0.25,    0.01\n"
        "      2,    19,            1.25,               0.5,    0.01\n",
    ),
    "keras": (
        "training.csv",
        'epoch,f1,loss,val_loss\r\r\n0,"""[0.5, 0.25]""",2,NA\r\r\n1,"""[1, 1]""",1,3\r\r\n',
    ),
    "timm": (
        "summary.csv",
        "epoch,train_loss,eval_top1\n0,3,10\nepoch,train_loss,eval_top1,lr\n1,2,20,0.5\n",
    ),
    "sb3-monitor": (
        "monitor.csv",
        '#{"t_start": 1700000000.5, "env_id": "CartPole-v1"}\n'
        "r,l,t\r\n-1.5,20,0.5\r\n3.25,30,1.5\r\n7.0,40,2.5\r\n",
    ),
    "sb3": (
        "progress.csv",
        "time/iterations,rollout/ep_rew_mean,time/total_timesteps,time/time_elapsed,eval/mean_reward\n"
        "1,-2.5,2048,1,\n,,3000,,7\n2,-1,4096,2,\n",
    ),
    "wandb": (
        "wandb-history.jsonl",
        lines(
            {"loss": 2, "_runtime": 1, "_timestamp": 1.7e9, "_step": 0},
            {"clip": {"_type": "video-file", "size": 9}, "_runtime": 2, "_timestamp": 1.7e9 + 1, "_step": 1},
            {"val_loss": 3, "_runtime": 3, "_timestamp": 1.7e9 + 2, "_step": 2},
        ),
    ),
    "espnet": (
        "train.log",
        "# python3 -m espnet2.bin.asr_train --ngpu 1\n# Started at Wed May  1\n"
        + _espnet(0, "[train] Batch sampler: Folded(N-batch=25, batch_size=8)")
        + _espnet(1, "1/4epoch started")
        + _espnet(2, "1epoch:train:1-20batch: loss=9.5, train_time=0.1")
        + _espnet(
            3,
            "1epoch results: [train] loss=9, time=1 minute and 2.5 seconds, total_count=25, [valid] acc=0.5",
        )
        + _espnet(4, "2epoch:train:1-20batch: loss=7, train_time=0.1"),
    ),
}
EXAMPLES = {kind: (name, text.encode()) for kind, (name, text) in _TEXTS.items()}
EXAMPLES["tensorboard"] = (
    events.NAME,
    events.event_file(
        events.scalar("Loss/train", 0, 2.5),
        events.image("inputs", 0, b"not really a picture"),
        events.tensor("Loss/train", 300, 1.5, dtype="f4"),
        events.scalar("val/acc", 300, 0.5),
    ),
)
