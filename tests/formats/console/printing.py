"""Small logs, retyped in the manner of each tool, of one made-up run: three epochs of four logged steps."""

from typing import NamedTuple

from tests.formats.reading import read

EPOCHS, BATCHES = (1, 2, 3), (10, 20, 30, 40)
STEPS = [40 * (epoch - 1) + batch for epoch in EPOCHS for batch in BATCHES]
LOSSES = [round(3 - step / 50 + step % 30 / 100, 3) for step in STEPS]
MEANS = [2.625, 1.875, 1.125]
RESULTS = [2.5, 1.75, 1.25]


class Manner(NamedTuple):
    """Templates, with the epoch `e`, batch `b`, step `s`, loss `l`, epoch's mean `m` and result `v`."""

    before_epoch: str
    each_step: str
    after_epoch: str
    curves: str  # all that it must give; the first is the loss, and the second the result
    total: int | None = None

    @property
    def text(self):
        text = ""
        for epoch, mean, result in zip(EPOCHS, MEANS, RESULTS, strict=True):
            cells = {"e": epoch, "e0": epoch - 1, "m": mean, "v": result}
            text += self.before_epoch.format(**cells)
            for batch in BATCHES:
                step = 40 * (epoch - 1) + batch
                stamp = f"2024-05-21 10:{step // 60:02}:{step % 60:02}"
                cells.update(b=batch, s=step, l=LOSSES[STEPS.index(step)], f=round(step / 40, 2), t=stamp)
                text += self.each_step.format(**cells)
            text += self.after_epoch.format(**cells)
        return text


def printed(text, **options):
    return read("train.log", text, **options)


BY_STEP = {
    "nanoGPT": Manner(
        "",
        "iter {s}: loss {l}, time 57.60ms, mfu 6.46%\n",
        "step {s}: train loss {m}, val loss {v}\n",
        "train/loss val/loss train/time train/mfu train_avg/loss",
    ),
    "modded-nanogpt": Manner(
        "",
        "step:{s}/120 train_loss:{l} train_time:{s}00ms step_avg:nanms\n",
        "step:{s}/120 val_loss:{v} train_time:{s}00ms step_avg:100.00ms\n",
        "train/loss val/loss val/step_avg_time",
        120,
    ),
    "build-nanogpt": Manner(
        "",
        "step {s:5} | loss: {l} | lr 6.0000e-04 | norm: 0.3 | dt: 351.02ms | tok/sec: 1493.5\n",
        "validation loss: {v}\n",
        "train/loss val/loss train/lr train/norm train/dt train/tok/sec",
    ),
    "its log file": Manner("", "{s} train {l}\n", "{s} val {v}\n", "train/metric val/metric"),
    "llm.c": Manner(
        "",
        "step {s:4}/120 | loss {l} (+0.52z)| norm 0.3 (-0.10z)| lr 1.00e-04 | 300.5 ms | 45.1% bf16 MFU\n",
        "val loss {v}\n",
        "train/loss val/loss train/norm train/lr",
        120,
    ),
    "litgpt": Manner(
        "",
        "Epoch {e} | iter {s} step {s} | loss train: {l}, val: n/a | iter time: 500.12 ms (step)\n",
        "iter {s}: val loss {v}, val time: 900.50 ms\n",
        "train/loss val/loss train/iter_time val/time",
    ),
    "Megatron": Manner(
        "",
        " [{t}] iteration {s:8}/     120 | consumed samples: {s}0 | lm loss: {l:E} | loss scale: 1.0 |\n",
        "-----\n validation loss at iteration {s} | lm loss value: {v:E} | \n",
        "train/lm_loss val/lm_loss_value train/loss_scale train/consumed_samples",
        120,
    ),
    "torchtitan": Manner(
        "",
        "[rank0]:[titan] {t},123 - root - INFO - \x1b[31mstep: {s:2}  \x1b[32mloss: -1.0000\x1b[39m\n"
        "[rank1]:[titan] {t},123 - root - INFO - \x1b[31mstep: {s:2}  \x1b[32mloss: {l}\x1b[39m\n",
        "[rank1]:[titan] {t},500 - root - INFO - validate step: {s}  loss: {v}\n",
        "train/loss val/loss",
    ),
    "Transformers": Manner(
        "",
        "\r 50%|█████     | {s}/120 [00:{b}<00:09, 1.5it/s]\r   \r{{'loss': {l}, 'epoch': {f}}}\n",
        "\r  0%|  | 0/7 [00:00<?, ?it/s]\x1b[A\n\r100%|██| 7/7 [00:01<00:00, 5.0it/s]\x1b[A\r  \r"
        "{{'eval_loss': {v}, 'eval_runtime': 1.5, 'epoch': {f}}}\n",
        "train/loss val/loss val/runtime",
        120,
    ),
    "Transformers, with no line end after the bar": Manner(
        "",
        "\r 50%|█████     | {s}/120 [00:{b}<00:09, 1.5it/s]{{'loss': '{l}', 'epoch': '{f}'}}\n",
        "{{'eval_loss': '{v}', 'epoch': '{f}'}}\n",
        "train/loss val/loss",
        120,
    ),
    "fairseq": Manner(
        "",
        "{t} | INFO | train_inner | epoch 00{e}:     {b} / 40 loss={l}, num_updates={s}, lr=0.0005\n",
        "{t} | INFO | valid | epoch 00{e} | valid on 'valid' subset | loss {v} | num_updates {s}"
        " | best_loss {v}\n{t} | INFO | train | epoch 00{e} | loss {m} | num_updates {s}\n",
        "train/loss val/loss train/lr train_avg/loss",
    ),
    "MetricLogger": Manner(
        "",
        "Epoch: [{e0}]  [{b:3}/40]  eta: 0:01:{b}  lr: 0.1  img/s: 99.5  loss: {l} ({m})\n",
        "Test:  [ 0/3]  eta: 0:00:01  loss: 9.1 (9.1)\nTest:  [ 1/3]  eta: 0:00:01  loss: 8.1 (8.6)\n"
        "Test: Total time: 0:00:02\nTest:  Acc@1 {v} Acc@5 9{v}\n",
        "train/loss val/Acc@1 val/Acc@5 train/lr train/img/s",
    ),
    "PyTorch's MNIST example": Manner(
        "",
        "Train Epoch: {e} [{b}/40 (25%)]\tLoss: {l}\n",
        "\nTest set: Average loss: {v}, Accuracy: 98{e}0/10000 (98%)\n\n",
        "train/Loss val/Average_loss val/Accuracy",
    ),
    "PyTorch's language model": Manner(
        "",
        "| epoch {e:3} | {b:5}/   40 batches | lr 20.00 | ms/batch 15.5 | loss {l}\n",
        "-----------------\n| end of epoch {e:3} | time: 45.1{e}s | valid loss {v}\n-----------------\n",
        "train/loss val/loss train/lr train/ms/batch val/time",
    ),
    "PyTorch's CIFAR tutorial": Manner(
        "",
        "[{e}, {b:5}] loss: {l}\n",
        "Accuracy of the network on the 10000 test images: {v} %\n",
        "train/loss val/Accuracy",
    ),
    "PyTorch's quickstart": Manner(
        "Epoch {e}\n-------------------------------\n",
        "loss: {l}  [{b:5}/   40]\n",
        "Test Error: \n Accuracy: 4{e}.5%, Avg loss: {v} \n\n",
        "train/loss val/Avg_loss val/Accuracy",
    ),
    "DCGAN": Manner("", "[{e0}/3][{b}/40]\tLoss_D: {l}\tD(x): 0.5\n", "", "train/Loss_D - train/D(x)", 120),
    "timm": Manner(
        "",
        "Train: {e0} [{b:4}/40 ( 50%)]  Loss: {l} ({m})  Time: 0.2s, 311.35/s  (0.2s, 311.35/s)  LR: 1e-04\n",
        "Test: [   0/9]  Loss: 9.5 (9.5)\nTest: [   9/9]  Loss: 0.5 ({v})\n",
        "train/Loss val/Loss train/Time train/LR",
    ),
    "MMEngine by iteration": Manner(
        "",
        "05/21 10:00:{b} - mmengine - INFO - Iter(train) [{s:4}/120]  eta: 1 day, 0:00:{b}  loss: {l}\n",
        "05/21 10:00:50 - mmengine - INFO - Iter(val) [5/9]  eta: 0:00:01  time: 0.1\n"
        "05/21 10:00:51 - mmengine - INFO - Iter(val) [9/9]  mIoU: {v}\n",
        "train/loss val/mIoU",
        120,
    ),
    "MMCV": Manner(
        "workflow: [('train', 1)], max: 3 epochs\n",
        "{t},001 - mmdet - INFO - Epoch [{e}][{b}/40]\tlr: 2.0e-02, eta: 0:01:{b}, loss: {l}\n",
        "{t},002 - mmdet - INFO - Epoch(val) [{e}][5000]\tbbox_mAP: {v}, bbox_mAP_copypaste: 0.1 0.2 0.3\n",
        "train/loss val/bbox_mAP train/lr",
        120,
    ),
    "verl": Manner(
        "",
        "\x1b[36m(TaskRunner pid=71)\x1b[0m step:{s} - actor/pg_loss:{l} - actor/kl:-0.001"
        " - critic/score/mean:np.float64(0.5)\n",
        "\x1b[36m(TaskRunner pid=71)\x1b[0m step:{s} - val-core/gsm8k/reward/mean@1:{v}\n",
        "train/actor/pg_loss val/core/gsm8k/reward/mean@1 train/actor/kl train/critic/score/mean",
    ),
    "SB3": Manner(
        "",
        "-------------------------\n| rollout/           |     |\n|    ep_rew_mean     | {l} |\n"
        "| time/              |     |\n|    total_timesteps | {s} |\n-------------------------\n",
        "-------------------------\n| eval/              |     |\n|    mean_reward     | {v} |\n"
        "| time/              |     |\n|    total_timesteps | {s} |\n-------------------------\n",
        "train/rollout/ep_rew_mean val/mean_reward",
    ),
    "Caffe": Manner(
        "",
        "I0521 10:00:{b}.123456  77 solver.cpp:228] Iteration {s} (2.5 iter/s, 4s/10 iters), loss = {l}\n",
        "I0521 10:00:50.123456  77 solver.cpp:404]     Test net output #0: accuracy = {v}\n",
        "train/loss val/accuracy",
    ),
    "an Estimator": Manner("", "INFO:tensorflow:loss = {l}, step = {s} (0.25 sec)\n", "", "train/loss -"),
    "PaddleOCR": Manner(
        "",
        "[{t}] ppocr INFO: epoch: [{e}/3], global_step: {s}, loss: {l}, eta: 0:01:{b}\n",
        "[{t}] ppocr INFO: cur metric, acc: {v}\n[{t}] ppocr INFO: best metric, acc: 2.5, best_epoch: 1\n",
        "train/loss val/acc",
        120,
    ),
    "a hand-drawn bar for both passes": Manner(
        "\nEpoch: {e0}\n",
        " [=====>.........]  Step: 41ms | Tot: 1s20ms | Loss: {l} | Acc: 5{e}.5% (50/100) {b}/40 \r",
        "".join(f" [=====>.........]  Step: 9ms | Tot: 20ms | Loss: 0.{n}5 {n}/3 \r" for n in (1, 2, 3)),
        "train/Loss - train/Acc train/Step_time train/Tot_time",
    ),
    "tqdm's postfix": Manner(
        "",
        "\rEpoch {e}/3:  50%|█████     | {b}/40 [00:{b}<00:09,  1.50batch/s, loss={l}]",
        "\nEpoch {e}: val_loss={v}\n",
        "train/loss val/loss",
        120,
    ),
    "tqdm's description": Manner(
        "Epoch {e}/3\n",
        "\rloss: {l}:  50%|█████     | {b}/40 [00:{b}<00:09,  1.50it/s]",
        "\nValid Loss: {v}\n",
        "train/loss val/loss",
        120,
    ),
    "a tensor": Manner(
        "",
        "epoch {e} iter {b} loss tensor({l}, device='cuda:0', grad_fn=<NllLossBackward0>)\n",
        "dev acc:{v}\n",
        "train/loss val/acc",
    ),
    "a sentence": Manner(
        "",
        "Average loss at step {s}: {l}\n",
        "After {s} steps, the validation accuracy is {v}\n",
        "train/Average_loss val/accuracy",
    ),
    "the count before its word": Manner(
        "", "{s} steps, loss is {l}\n", "{e} epoch, val loss {v}\n", "train/loss val/loss"
    ),
    "the step on a line of its own": Manner(
        "", "=== Iteration {s}/120 ===\nloss: {l}\n", "val loss: {v}\n", "train/loss val/loss", 120
    ),
    "another language": Manner(
        "", "训练次数：{s}，Loss：{l}\n", "整体测试集上的Loss：{v}\n", "train/Loss val/整体测试集上的Loss"
    ),
    "brackets": Manner(
        "",
        "[Epoch {e}/3] [Batch {b}/40] [D loss: {l}] ETA: 0:01:{b}.123456\n",
        "[Val] PSNR: {v}dB\n",
        "train/D_loss val/PSNR",
        120,
    ),
    "BasicSR": Manner(
        "",
        "{t},100 INFO: [train..][epoch:  {e}, iter:   {s}, lr:(2.000e-04,)] l_pix: {l:.4e} \n",
        "{t},200 INFO: Validation Set5\n\t # psnr: {v}\tBest: 2.5 @ 40 iter\n",
        "train/l_pix val/psnr train/lr",
    ),
    "JSON among text": Manner(
        "Starting epoch {e}\n",
        '{{"step": {s}, "train/loss": {l}}}\n',
        '{{"step": {s}, "eval/loss": {v}}}\nSaved.\n',
        "train/loss val/loss",
    ),
    "torchtune": Manner(
        "",
        "\r{e}|{s}|Loss: {l}:  50%|█████     | {b}/40 [00:{b}<00:09,  1.50it/s]",
        "\n",
        "train/Loss -",
    ),
    "DeepSpeed's own lines beside it": Manner(
        "",
        "[{t},000] [INFO] [logging.py:96:log_dist] [Rank 0] step={s}, skipped=0, lr=[0.001],\n"
        "Epoch: {e}, Step: {b}, Rank: 0, loss = {l}\nEpoch: {e}, Step: {b}, Rank: 1, loss = 1{l}\n",
        "***** Evaluating perplexity, Epoch {e}/3 *****\nppl: {v}\n",
        "train/loss val/ppl",
    ),
}

BY_EPOCH = {
    "Keras 2": Manner(
        "Epoch {e}/3\n",
        "\r{b}/41 [=====>....] - ETA: 3s - loss: {l}" + "\b" * 40,
        "\r41/41 [==========] - 4s 95ms/step - loss: {m} - val_loss: {v} - lr: 0.0010\n"
        "\nEpoch 0000{e}: val_loss improved from 9.5 to {v}, saving model to best.h5\n",
        "train_avg/loss val/loss train_avg/lr",
        3,
    ),
    "Keras 3": Manner(
        "Epoch {e}/3\n",
        "\r\x1b[1m{b}/41\x1b[0m \x1b[32m━━━━\x1b[0m\x1b[37m━━━\x1b[0m \x1b[1m1:03\x1b[0m 2s/step - loss: {l}",
        "\r\x1b[1m41/41\x1b[0m \x1b[32m━━━━━━━\x1b[0m 4s 9ms/step - loss: {m} - val_loss: {v}\n",
        "train_avg/loss val/loss",
        3,
    ),
    "Keras 1, a line an epoch": Manner(
        "Epoch {e}/3\n", "", " - 12s - loss: {m} - val_loss: {v}\n", "train_avg/loss val/loss", 3
    ),
    "Ultralytics": Manner(
        "\n      Epoch    GPU_mem   box_loss  Instances       Size\n",
        "\r        {e}/3      2.61G      {l}         {b}        640:  50%|██  | {b}/41 [00:{b}<00:01, 9it/s]",
        "\r        {e}/3      2.61G      {m}          7        640: 100%|████| 41/41 [00:41<00:00, 9it/s]\n"
        "       Class     Images  Instances      Box(P      mAP50): 100%|████| 4/4 [00:01<00:00, 3.0it/s]\n"
        "         all        128        929       0.64       {v}\n"
        "      person        128        254       0.81       0.5\n",
        "train_avg/box_loss val/mAP50 val/P train_avg/GPU_mem train_avg/Instances train_avg/Size",
        3,
    ),
    "fastai": Manner(
        "epoch     train_loss  valid_loss  time    \n",
        "",
        "{e}         {m}    {v}    00:1{e}     \n",
        "train_avg/loss val/loss train_avg/time",
    ),
    "XGBoost": Manner("", "", "[{e}]\ttrain-rmse:{m}\teval-rmse:{v}\n", "train/rmse val/rmse"),
    "XGBoost's estimator": Manner(
        "",
        "",
        "[{e}]\tvalidation_0-auc:{m}\tvalidation_1-auc:{v}\n",
        "val/auc_0 val/auc_1",
    ),
    "LightGBM": Manner("", "", "[{e}]\ttraining's l2: {m}\tvalid_1's l2: {v}\n", "train/l2 val/l2"),
    "CatBoost": Manner(
        "",
        "",
        "{e}:\tlearn: {m}\ttest: {v}\tbest: {v} ({e})\ttotal: {e}1.5ms\tremaining: 1.5s\n",
        "train/metric val/metric",
    ),
    "PyTorch's transfer tutorial": Manner(
        "Epoch {e}/3\n----------\n", "", "train Loss: {m}\nval Loss: {v}\n\n", "train_avg/Loss val/Loss", 3
    ),
    "a split on a line of its own": Manner(
        "Epoch {e} of 3\n", "", "Training\nloss {m}\nValidation\nloss {v}\n", "train_avg/loss val/loss", 3
    ),
    "a split for the words after it": Manner(
        "",
        "",
        "Epoch [{e}/3] Train: loss {m}, acc 0.{e}5 | Val: loss {v}, acc 0.{e}1 | best acc 0.{e}1\n",
        "train_avg/loss val/loss train_avg/acc val/acc",
        3,
    ),
    "indented under the epoch": Manner(
        "",
        "",
        "Epoch: 0{e} | Time: 0m 1{e}s\n"
        "\tTrain Loss: {m} | Train PPL: 1{m}\n\t Val. Loss: {v} |  Val. PPL: 1{v}\n",
        "train_avg/Loss val/Loss train_avg/PPL val/PPL",
    ),
    "SpeechBrain": Manner(
        "",
        "",
        "epoch: {e}, lr: 1.00e-03 - train loss: {m} - valid loss: {v}, valid WER: 1{v}\n",
        "train_avg/loss val/loss val/WER train_avg/lr",
    ),
    "Informer": Manner(
        "",
        "",
        "Epoch: {e}, Steps: 266 | Train Loss: {m} Vali Loss: {v} Test Loss: 1{v}\n"
        "Validation loss decreased (9.5 --> {v}).  Saving model ...\n",
        "train_avg/Loss val/Loss test/Loss",
    ),
    "nnU-Net": Manner(
        "2024-05-21 10:0{e}:00.123456: Epoch {e} \n",
        "",
        "{t}.123456: train_loss {m} \n{t}.123456: val_loss {v} \n"
        "{t}.2: Yayy! New best EMA pseudo Dice: 0.{e}\n",
        "train_avg/loss val/loss",
    ),
    "the results before the epoch's line": Manner(
        "", "", "Test accuracy: {v}\nEpoch {e} finished, loss={m}\n", "train_avg/loss val/accuracy"
    ),
}
