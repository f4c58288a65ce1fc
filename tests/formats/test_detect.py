import subprocess
import sys

import pytest

from tests.formats import events
from tests.formats.examples import EXAMPLES
from tests.formats.reading import lines
from tuimon.formats.registry import LOOKED_FOR, detect, why_not

NO_LOGS = {
    "empty.jsonl": ("", "it is empty"),
    "notes.txt": ("Try a lower rate, then see.\nAsk about 4 more GPUs.\n", "neither JSON lines nor a header"),
    "young.csv": ("epoch,loss\n", "a header and no rows yet"),
    "utf16.csv": ("epoch,loss\n1,2\n".encode("utf-16"), "UTF-16"),
    "iris.csv": ("sepal_length,sepal_width,species\n5.1,3.5,setosa\n4.9,3,setosa\n", "--step-key"),
    "predictions.csv": ("id,label,loss\n1,0,0.5\n2,1,0.25\n", "--step-key"),
    "train.jsonl": (lines(*({"prompt": "hi", "reward": n} for n in range(3))), "--step-key"),
    "samples.jsonl": (lines(*({"step": 1, "prompt": "hi", "score": n} for n in range(3))), "examples"),
    "all_results.json": ('{"epoch": 3.0, "train_loss": 0.5}', "a single JSON object"),
    "coco.json": ('[\n{"image_id": 1, "score": 0.5},\n{"image_id": 2, "score": 0.5}\n]', "one JSON array"),
    "export.csv": ("run,split,metric,step,timestamp,value\na,train,loss,1,,0.5\n", "tuimon export"),
    "export.jsonl": (
        lines({"run": "a", "split": "val", "metric": "x", "step": 1, "value": 2}),
        "tuimon export",
    ),
    "data.tfrecord.log": (events.record(b"\n\x05hello"), "it is not UTF-8 text"),
    "run.sh.txt": ("python3 -m espnet2.bin.asr_train --ngpu 1\n", "neither"),
    "log-001/media/histograms.jsonl": (lines({"step": 1, "mean": 0.5}), "media"),
}


@pytest.mark.parametrize("name", NO_LOGS)
def test_a_file_that_is_no_log_says_why_and_what_was_looked_for(name):
    data, why = NO_LOGS[name]
    head = data.encode() if isinstance(data, str) else data
    assert detect(f"/runs/{name}", head) is None
    assert why in why_not(f"/runs/{name}", head)
    assert why_not(f"/runs/{name}", head).endswith(LOOKED_FOR)


@pytest.mark.parametrize("kind", [kind for kind in EXAMPLES if not kind.startswith("tuimon")])
def test_a_format_is_told_by_content_whatever_the_name(kind):
    assert detect("/runs/a/copy.txt", EXAMPLES[kind][1]).name == kind


def test_reading_format_1_imports_no_other_formats_parser():
    script = (
        "import sys, tuimon.store.catalog, tuimon.formats.registry as registry;"
        "registry.detect('/a/log-001/train.jsonl', b'').parser().feed(b'{\"step\":1,\"loss\":2}\\n');"
        "print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    heavy = {
        "yaml",
        "google_crc32c",
        *(f"tuimon.formats.{name}" for name in ("csv", "json.parser", "tfevents", "dialects.interpreter")),
        "tuimon.store.assembly.foreign",
    }
    assert "tuimon.formats.tools.native" in loaded.stdout.split()
    assert heavy.isdisjoint(loaded.stdout.split())
