"""What programs may rely on. Add to these lists; never change or remove an entry."""

import inspect
import json
import pkgutil
import re

import pytest

import tuimon
from tests import runs
from tuimon.analysis.alerts.kinds import KINDS

PLACE = "step=None, split=None"
SIGNATURES = {
    "Writer": "run_dir, *, total_steps=None, epochs=None, steps_per_epoch=None, config=None, resume=False, "
    "role='train', window=20, sinks=(), all_ranks=False",
    "Writer.log": "metrics, *, step=None, epoch=None, split=None, weight=1, advance=True",
    "Writer.track": "iterable, split='train', *, epoch=None, total=None, start=0, accumulate=1, reduce=False",
    "Writer.timer": "name",
    "Writer.count": "**amounts",
    "Writer.meter": "key",
    "Writer.summary": "split='train', keys=None",
    "Writer.history": "key",
    "Writer.ranked": "key, mode='min'",
    "Writer.is_best": "key, mode='min'",
    "Writer.should_stop": "key, patience, mode='min'",
    "Writer.mean_of_last": "key, count",
    "Writer.state_dict": "",
    "Writer.load_state_dict": "state",
    "Writer.log_model": f"model, *, {PLACE}",
    "Writer.log_histogram": f"name, value, *, {PLACE}",
    "Writer.log_image": f"name, value, *, {PLACE}",
    "Writer.log_figure": f"name, value, *, {PLACE}",
    "Writer.log_text": f"name, value, *, {PLACE}",
    "Writer.log_audio": f"name, value, sample_rate, *, {PLACE}",
    "Writer.log_checkpoint": "path, *, step=None",
    "Writer.close": "state=None",
    "Console": "*, keys=None, every=50, logger=None",
    "TensorBoard": "log_dir, *, keys=None, every=1, medians=False",
    "Wandb": "*, keys=None, every=1, **init",
    "Sink.write": "row, /",
    "Sink.close": "",
    "Result": "epoch, step, value",
    "Row": "split, step, epoch, timestamp, values",
    "read": "path, *, step_key=None, pattern=None, ssh=None",
    "integrations.lightning.TuimonLogger": "run_dir, **options",
    "integrations.transformers.TuimonCallback": "run_dir=None, **options",
}
ATTRIBUTES = {"Writer": "step epoch", "Meter": "last median mean global_mean"}
READING = "--total-steps --step-key --ssh --pattern --lower --higher"
FLAGS = {
    "": "--version",
    "watch": f"{READING} --metrics --on-alert",
    "status": f"{READING} --metrics --json --explain",
    "export": f"{READING} --metrics --to -o --output --all-attempts csv jsonl tensorboard svg png pdf "
    "--x --group-by --seeds",
    "compare": f"{READING} --metric --x --at --group-by --seeds --to md csv --json",
    "wait": f"{READING} --alert",
    "jobs": f"{READING} --metrics --json --on-alert",
    "run": "--dir",
    "demo": "--seconds --sweep",
}
RUN_FIELDS = (
    "name path format host state reason error attempts step total_steps epoch steps_per_second "
    "elapsed_seconds eta_seconds eta_range_seconds skipped_lines dropped_rows warnings alerts metrics config "
    "job stop_command diagnosis earlier_attempts checkpoints ended_on_nan silent_seconds launch resources"
)
METRIC_FIELDS = "split name count nonfinite last last_step median min max best best_step"
COMPARISON_FIELDS, COMPARED_ROW_FIELDS = "metric x at rows", "name runs n mean std config"
READ_RUN, READ_METRIC = "name path state config metrics to_pandas", "split name step value timestamp"
ALERT_FIELDS = "kind metric step message"
ALERT_KINDS = (
    "nonfinite spike diverging overfit slowdown input-bound straggler stalled time-limit memory disk flat"
)
HOOK_VARIABLES = "EVENT KIND RUN PATH STATE METRIC STEP MESSAGE"


def test_every_exported_name_is_pinned():
    assert set(tuimon.__all__) == {name.partition(".")[0] for name in (*SIGNATURES, *ATTRIBUTES)} - {
        "integrations"
    }
    methods = {name.removeprefix("Writer.") for name in SIGNATURES if name.startswith("Writer.")}
    assert {name for name in dir(tuimon.Writer) if name[0] != "_"} == methods | set(
        ATTRIBUTES["Writer"].split()
    )
    assert set(ATTRIBUTES["Meter"].split()) <= set(dir(tuimon.Meter))


@pytest.mark.parametrize("name", SIGNATURES)
def test_signature(name):
    if name.startswith("integrations"):
        pytest.importorskip(name.split(".")[1])
    parameters = inspect.signature(pkgutil.resolve_name(f"tuimon.{name}")).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
    assert str(inspect.Signature(bare)) == f"({SIGNATURES[name]})"


@pytest.mark.parametrize("command", FLAGS)
def test_flags(command):
    assert set(FLAGS[command].split()) <= set(
        re.findall(r"[\w-]+", runs.tuimon(*command.split(), "--help").stdout)
    )


def test_json_fields_alert_kinds_and_hook_variables(tmp_path):
    runs.write_attempt(tmp_path, {"train": [{"step": 1, "loss": "NaN"}]})
    [run] = json.loads(runs.tuimon("status", tmp_path, "--json").stdout)["runs"]
    assert set(RUN_FIELDS.split()) == set(run)
    assert set(METRIC_FIELDS.split()) == set(run["metrics"]["train/loss"])
    assert set(ALERT_FIELDS.split()) == set(run["alerts"][0])
    assert set(ALERT_KINDS.split()) == set(KINDS)
    environment = runs.tuimon("watch", tmp_path, "--on-alert", "env").stdout
    assert set(HOOK_VARIABLES.split()) <= set(re.findall(r"^TUIMON_(\w+)=", environment, re.MULTILINE))


def test_fields_of_compare_and_attributes_of_read(tmp_path):
    runs.write_attempt(tmp_path, {"train": [{"step": 1, "loss": 2}]})
    comparison = json.loads(runs.tuimon("compare", tmp_path, "--json").stdout)
    assert set(COMPARISON_FIELDS.split()) == set(comparison)
    assert set(COMPARED_ROW_FIELDS.split()) == set(comparison["rows"][0])
    [run] = tuimon.read(tmp_path)
    assert set(READ_RUN.split()) == {name for name in dir(run) if name[0] != "_"}
    assert set(READ_METRIC.split()) == {name for name in dir(run.metrics["train/loss"]) if name[0] != "_"}
