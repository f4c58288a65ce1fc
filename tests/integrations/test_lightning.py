import copy
import pickle
import signal
from pathlib import Path

import pytest

import tuimon
from tests.runs import status
from tests.train.runs import ending, events, folders, loaded, points, rows, run_script

torch = pytest.importorskip("torch")
lightning = pytest.importorskip("lightning")
TuimonLogger = pytest.importorskip("tuimon.integrations.lightning").TuimonLogger

pytestmark = pytest.mark.filterwarnings("ignore")

LOADER = torch.utils.data.DataLoader(torch.ones(5, 1))


class Model(lightning.LightningModule):
    def __init__(self, error=None):
        super().__init__()
        self.save_hyperparameters({"width": 1})
        self.layer = torch.nn.Linear(1, 1)
        self.error = error

    def training_step(self, batch, index):
        if self.error and index == 2:
            raise self.error
        self.log("train_steps_before", float(self.global_step))
        self.log("index", float(index), on_step=False, on_epoch=True)
        return self.layer(batch).sum()

    def validation_step(self, batch, index):
        self.log("val_loss", 1.0)
        self.log("acc", 0.5)

    test_step = validation_step

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def trainer(run, **options):
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}
    return lightning.Trainer(**({"logger": TuimonLogger(run), "log_every_n_steps": 1} | quiet | options))


def test_totals_steps_and_splits_come_from_the_trainer(tmp_path):
    monitor = lightning.pytorch.callbacks.LearningRateMonitor("step")
    trainer(tmp_path, max_epochs=2, accumulate_grad_batches=2, callbacks=[monitor]).fit(
        Model(), LOADER, LOADER
    )
    [start] = events(tmp_path, "start")
    assert (start["total_steps"], start["epochs"], start["config"]) == (6, 2, {"width": 1})
    assert points(tmp_path, "steps_before") == [(step, step - 1) for step in range(1, 7)]
    assert {step for step, _ in points(tmp_path, "lr-SGD")} == set(range(1, 7))
    assert points(tmp_path, "index", "train_avg") == [(3, 2), (6, 2)]
    assert [(row["step"], row["epoch"], row["loss"], row["acc"]) for row in rows(tmp_path, "val")] == [
        (3, 0, 1, 0.5),
        (6, 1, 1, 0.5),
    ]
    assert (folders(tmp_path), ending(tmp_path)["state"]) == (["log-001"], "finished")


def test_a_checkpoint_resumes_the_run_and_a_test_only_adds_points(tmp_path, capsys):
    trainer(tmp_path, max_epochs=1, log_every_n_steps=50).fit(Model(), LOADER, LOADER)
    [checkpoint] = tmp_path.glob("checkpoints/*.ckpt")
    second, model = trainer(tmp_path, max_epochs=2), Model()
    second.fit(model, LOADER, LOADER, ckpt_path=checkpoint)
    second.test(model, LOADER, verbose=False)
    assert points(tmp_path, "loss", "test", "log-003") == [(10, 1)]
    seen = status(tmp_path)
    assert (seen["state"], seen["attempts"], seen["step"], seen["total_steps"]) == ("finished", 2, 10, 10)
    assert [seen["metrics"][key]["count"] for key in ("train/step_time", "val/loss")] == [10, 2]
    assert "tuimon:" not in capsys.readouterr().err


def test_a_checkpoint_in_the_middle_of_an_epoch_resumes_at_its_step(tmp_path):
    saver = lightning.pytorch.callbacks.ModelCheckpoint(every_n_train_steps=2, save_top_k=-1)
    trainer(tmp_path, max_steps=4, callbacks=[saver]).fit(Model(), LOADER)
    trainer(tmp_path, max_steps=4).fit(Model(), LOADER, ckpt_path=next(tmp_path.glob("*/*step=2.ckpt")))
    assert points(tmp_path, "steps_before", folder="log-002") == [(3, 2), (4, 3)]


@pytest.mark.parametrize(
    ("error", "state", "text"),
    [(ValueError("bad batch"), "failed", "ValueError: bad batch"), (SystemExit(), "stopped", None)],
)
def test_the_end_says_why(tmp_path, error, state, text):
    with pytest.raises(type(error)):
        trainer(tmp_path, max_epochs=1).fit(Model(error), LOADER)
    assert (ending(tmp_path)["state"], ending(tmp_path)["error"]) == (state, text)


def test_the_logger_survives_pickling_for_spawned_ranks(tmp_path):
    used = trainer(tmp_path, max_steps=1)
    used.fit(Model(), LOADER)
    assert pickle.loads(pickle.dumps(used.logger)).log_dir == str(tmp_path)


def test_a_wrong_option_is_refused_at_once(tmp_path):
    with pytest.raises(TypeError, match="total_steps"):
        TuimonLogger(tmp_path, total_steps=5)
    with pytest.raises(TypeError, match="windw"):
        TuimonLogger(tmp_path, windw=5)


@pytest.mark.parametrize("hook", ["validation_step", "on_train_start", "on_train_end", "on_fit_end"])
def test_an_error_that_the_script_catches_is_failed_wherever_it_came(tmp_path, monkeypatch, hook):
    monkeypatch.setattr(Model, hook, lambda self, *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        trainer(tmp_path, max_epochs=1).fit(Model(), LOADER, LOADER)
    assert ending(tmp_path)["error"] == "ZeroDivisionError: division by zero"
    assert status(tmp_path)["state"] == "failed"


@pytest.mark.parametrize("epochs", [3, -1])
def test_a_requeue_stops_the_one_attempt_that_trains_on_until_sigterm(tmp_path, epochs):
    class Scheduler(lightning.Callback):
        def on_train_batch_end(self, trainer, *_):
            if trainer.global_step == 2:
                trainer.logger.finalize("finished")  # as Lightning's handler of SIGUSR1 does
            if trainer.global_step == 4:
                signal.raise_signal(signal.SIGTERM)

    with pytest.raises(SystemExit):
        trainer(tmp_path, max_epochs=epochs, callbacks=[Scheduler()]).fit(Model(), LOADER)
    seen = status(tmp_path)
    assert (seen["state"], seen["attempts"], seen["step"]) == ("stopped", 1, 4)


def test_without_a_trainer_names_and_the_given_end_are_kept(tmp_path):
    logger = TuimonLogger(tmp_path)
    logger.log_metrics({"step_time": 2.0}, step=5)
    logger.log_metrics({"step_time": 3.0}, step=-1)
    logger.finalize("failed")
    assert (points(tmp_path, "step_time"), ending(tmp_path)["state"]) == ([(5, 2), (6, 3)], "failed")


def test_a_script_that_never_finalizes_as_under_fabric_is_finished(tmp_path):
    code = """
        from types import SimpleNamespace  # the real Lightning would cost seconds to import again
        stand_in = SimpleNamespace(Callback=object, LightningModule=None, Trainer=None, Logger=object)
        sys.modules |= {"lightning.pytorch": stand_in, "lightning.pytorch.loggers": stand_in}
        from tuimon.integrations.lightning import TuimonLogger

        TuimonLogger(RUN).log_metrics({"loss": 1.0}, step=1)
    """
    done = run_script(tmp_path / "run", code)
    assert (done.stderr, ending(tmp_path / "run")["state"]) == ("", "finished")


def test_a_copy_made_during_the_training_only_adds_points(tmp_path):
    class Copier(lightning.Callback):
        def on_train_epoch_end(self, trainer, model):
            pickle.dumps(model)
            logger = copy.deepcopy(model).kept_logger
            logger.log_metrics({"val_ema": 0.5}, step=5)
            logger.finalize("success")

    model = Model()
    model.kept_logger = TuimonLogger(tmp_path / "run", sinks=[tuimon.TensorBoard(tmp_path / "board")])
    trainer(tmp_path, max_epochs=1, logger=model.kept_logger, callbacks=[Copier()]).fit(model, LOADER)
    seen = status(tmp_path / "run")
    assert (seen["state"], seen["attempts"], seen["metrics"]["val/ema"]["count"]) == ("finished", 1, 1)


def test_a_copy_keeps_the_sinks_that_can_be_pickled_and_names_the_others(tmp_path, capsys):
    class Local:
        write = close = print

    logger = copy.deepcopy(TuimonLogger(tmp_path, sinks=[Local(), tuimon.Console(every=1)]))
    logger.log_metrics({"loss": 0.5}, step=1)
    logger.finalize("success")
    printed = capsys.readouterr()
    assert (printed.out.count("loss"), printed.err.count("the Local sink cannot be pickled")) == (1, 1)


def test_a_trainer_that_gets_a_new_logger_for_each_trial_leaves_the_old_run_alone(tmp_path):
    reused = trainer(tmp_path / "a", max_epochs=1, enable_checkpointing=False)
    reused.fit(Model(), LOADER)
    reused.logger, reused.fit_loop.max_epochs = TuimonLogger(tmp_path / "b"), 2
    reused.fit(Model(), LOADER)
    assert (folders(tmp_path / "a"), status(tmp_path / "b")["state"]) == (["log-001"], "finished")


def test_each_checkpoint_is_marked_at_its_step(tmp_path):
    saver = lightning.pytorch.callbacks.ModelCheckpoint(every_n_train_steps=2, save_last=True)
    trainer(tmp_path, max_steps=4, callbacks=[saver]).fit(Model(), LOADER)
    saves = [
        (saved.step, Path(saved.path).name, saved.overwritten, saved.removed)
        for saved in loaded(tmp_path).checkpoints
    ]
    assert saves == [
        (2, "epoch=0-step=2.ckpt", False, True),
        (2, "last.ckpt", True, False),
        (4, "epoch=0-step=4.ckpt", False, False),
        (4, "last.ckpt", False, False),
    ]


class TwoOptimizers(Model):
    def __init__(self):
        super().__init__()
        self.automatic_optimization = False

    def training_step(self, batch, index):
        self.log("train_steps_before", float(self.global_step // 2))
        self.manual_backward(self.layer(batch).sum())
        for optimizer in self.optimizers():
            optimizer.step()

    def configure_optimizers(self):
        return [torch.optim.SGD([parameter], lr=0.1) for parameter in self.parameters()]


@pytest.mark.parametrize(("model", "optimizers"), [(Model, 1), (TwoOptimizers, 2)])
@pytest.mark.parametrize(
    ("hook", "done"),
    [
        ("on_before_backward", 2),
        ("on_train_batch_end", 3),
        ("on_train_batch_end", 5),
        ("on_validation_end", 5),
    ],
)
def test_a_checkpoint_saved_on_a_signal_resumes_at_its_step(tmp_path, model, optimizers, hook, done):
    def save_and_exit(self, trainer, *_):
        if trainer.global_step == done * optimizers:
            trainer.save_checkpoint(tmp_path / "signal.ckpt")
            raise SystemExit

    handler = type("Handler", (lightning.Callback,), {hook: save_and_exit})()
    with pytest.raises(SystemExit):
        trainer(tmp_path, max_epochs=2, callbacks=[handler]).fit(model(), LOADER, LOADER)
    second = trainer(tmp_path, max_epochs=2)
    second.fit(model(), LOADER, LOADER, ckpt_path=tmp_path / "signal.ckpt")
    last = second.global_step // optimizers  # Lightning 2.4 trains one batch again
    assert events(tmp_path, "start", "log-002")[0]["resume_step"] == done
    expected = [(step + 1, step) for step in range(done, last)]
    assert points(tmp_path, "steps_before", folder="log-002") == expected
    assert points(tmp_path, "loss", "val", "log-002")[-1] == (last, 1)
    saves = events(tmp_path, "checkpoint", "log-002")
    assert saves[-1]["step"] == last
    assert all(saved["path"].endswith(f"step={saved['step'] * optimizers}.ckpt") for saved in saves)
