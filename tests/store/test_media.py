from tests.runs import append, learning, write_attempt
from tuimon.store.loader import Loader
from tuimon.store.on_demand import media
from tuimon.store.options import Options


def test_histograms_come_in_parts_and_only_once(tmp_path, monkeypatch):
    monkeypatch.setattr(media, "MAX_LINE_BYTES", 500)
    pointer = {"event": "histograms", "path": "media/histograms.jsonl"}
    file = write_attempt(tmp_path, learning([1]), records=[pointer]) / "log-001" / pointer["path"]

    def add(steps):
        append(file, ({"name": "w", "step": step, "edges": [0, 1], "counts": [3]} for step in steps))

    add(range(100))
    with Loader([str(tmp_path)], Options()) as loader:
        [run] = loader.catch_up().runs
        reader = media.MediaReader(loader, run)
        assert [one.step for one in reader.read(run.media)] == list(range(100))
        add([100, 101])
        assert [one.step for one in reader.read(run.media)] == [100, 101]
