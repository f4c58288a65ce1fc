"""CUDA's order of events, played by CPU tensors that claim to be on a GPU. One test needs a real one."""

import weakref
from types import SimpleNamespace

import pytest

from tests.train.runs import points, rows
from tuimon.train.inputs import in_flight


@pytest.fixture
def gpu(torch, monkeypatch):
    class OnGpu(torch.Tensor):
        is_cuda = True

        def item(self):
            raise AssertionError("this would wait for the GPU")

    gpu = SimpleNamespace(
        is_busy=True, waits=0, tensor=lambda *a, **k: torch.tensor(*a, **k).as_subclass(OnGpu)
    )

    def synchronize():
        gpu.waits += 1

    event = SimpleNamespace(query=lambda: not gpu.is_busy, synchronize=synchronize)
    monkeypatch.setattr(
        torch.cuda, "current_stream", lambda device: SimpleNamespace(record_event=lambda: event)
    )
    return gpu


def test_rows_wait_for_their_values_and_keep_their_order(gpu, writer, run):
    writer.log({"loss": 0})
    loss = gpu.tensor(1.0)
    writer.log({"loss": loss})
    loss.add_(100)
    writer.log({"loss": 2})
    assert points(run, "loss") == [(1, 0)]
    gpu.is_busy = False
    writer.log({"loss": 3})
    assert points(run, "loss") == [(1, 0), (2, 1), (3, 2), (4, 3)]
    assert gpu.waits == 0


def test_a_pass_never_waits_but_a_decision_does(gpu, writer, run):
    for split in ("train", "val"):
        for loss, weight in writer.track([(1.0, 3), (5.0, 1)], split):
            writer.log({"loss": gpu.tensor(loss)}, weight=gpu.tensor(weight))
            writer.count(tokens=gpu.tensor(weight))
    writer.summary()
    assert gpu.waits == 0
    assert writer.history("val/loss") == [(None, 2, 2)]
    assert points(run, "loss") == [(1, 1), (2, 5)]
    assert len(points(run, "tokens/s")) == 2


def test_a_gpu_that_hangs_does_not_hang_the_end(gpu, writer, run, monkeypatch, capsys):
    monkeypatch.setattr(in_flight, "_LAST_SECONDS", 0.01)
    writer.log({"loss": gpu.tensor(1.0)})
    writer.log({"loss": 2})
    writer.close()
    assert points(run, "loss") == [(2, 2)]
    assert "left out" in capsys.readouterr().err


def test_types_are_not_mixed_and_close_collects_the_rest(gpu, writer, run, torch):
    writer.log(
        {"half": gpu.tensor([0.5], dtype=torch.bfloat16), "n": gpu.tensor(1001), "ok": gpu.tensor(True)}
    )
    gpu.is_busy = False
    writer.close()
    assert [repr(value) for value in rows(run)[0].values()][2:] == ["0.5", "1001", "1"]


def test_no_graph_is_kept_alive(gpu, writer):
    weight = gpu.tensor(2.0).requires_grad_()
    loss = weight * weight
    alive = weakref.ref(weight)
    writer.log({"loss": loss})
    del weight, loss
    assert alive() is None


def test_a_real_gpu_is_never_made_to_wait(writer, run, torch):
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    loss = torch.zeros((), device="cuda")
    torch.cuda.set_sync_debug_mode("error")
    try:
        for _ in writer.track(range(100)):
            writer.log({"loss": loss.add_(1)})
    finally:
        torch.cuda.set_sync_debug_mode("default")
    writer.close()
    assert points(run, "loss") == [(step, step) for step in range(1, 101)]
    assert rows(run, "train_avg")[0]["gpu_peak_gib"] > 0
