"""CUDA's order of events, played by CPU tensors that claim to be on a GPU. One test needs a real one."""

import threading
import weakref
from types import SimpleNamespace

import pytest

from tests.runs import eventually
from tests.train.runs import live, points, rows, run_script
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

    gpu.event = event = SimpleNamespace(query=lambda: not gpu.is_busy, synchronize=synchronize)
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
            if split == "train":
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
    gpu.is_busy = False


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


def test_the_summary_of_an_evaluation_waits_for_its_values(gpu, writer):
    for loss in writer.track([2.5], "val"):
        writer.log({"loss": gpu.tensor(loss)})
    assert "loss 2.5" in writer.summary("val")


def test_the_summary_after_a_train_pass_waits_for_that_pass(gpu, writer):
    for loss in writer.track([2.5]):
        writer.log({"loss": gpu.tensor(loss)})
    threading.Timer(0.05, setattr, [gpu, "is_busy", False]).start()
    assert "loss 2.5" in writer.summary()


def test_the_heartbeat_goes_on_while_the_trainer_waits_for_the_gpu(gpu, writer, run):
    writer.log({"loss": 1})
    gpu.event.synchronize = lambda: eventually(lambda: live(run).get("beat", 0) > 2)
    writer.log({"loss": gpu.tensor(2.0)})
    assert writer.meter("loss").last == 2


def test_a_forked_child_frees_no_event_of_its_parent(run, torch):
    code = """
        import gc, types, torch
        class OnGpu(torch.Tensor):
            is_cuda = True
        class Event:
            query, synchronize = bool, bool
            def __del__(self, parent=os.getpid(), getpid=os.getpid, abort=os._exit):
                if getpid() != parent:
                    abort(134)
        torch.cuda.current_stream = lambda device: types.SimpleNamespace(record_event=Event)
        writer = tuimon.Writer(RUN)
        writer.log({"loss": torch.ones(1).as_subclass(OnGpu)})
        if os.fork():
            writer.state_dict()
            sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
        gc.collect()
    """
    assert run_script(run, code).returncode == 0


def test_an_allocator_without_statistics_costs_only_its_figure(writer, run, torch, monkeypatch):
    for name, stand_in in [("is_initialized", lambda: True), ("device_count", lambda: 1)]:
        monkeypatch.setattr(torch.cuda, name, stand_in)
    for name in ("max_memory_reserved", "get_device_properties", "memory_reserved"):
        monkeypatch.setattr(torch.cuda, name, lambda device: 1 / 0)
    for _ in writer.track(range(2)):
        writer.log({"loss": 1})
    assert "gpu_peak_gib" not in rows(run, "train_avg")[0]


def test_a_partial_dtensor_is_named_once_and_starts_no_collective(run, torch):
    code = """
        import torch
        from torch import distributed
        from torch.distributed.tensor import DTensor, Partial, Replicate
        def work(rank):
            store = distributed.FileStore(RUN + ".store", 2)
            distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
            mesh = distributed.init_device_mesh("cpu", (2,))
            part = DTensor.from_local(torch.tensor(2.0), mesh, [Partial()])
            whole = DTensor.from_local(torch.tensor(2.0), mesh, [Replicate()])
            with tuimon.Writer(RUN) as writer:
                for _ in range(2 if rank == 0 else 0):
                    writer.log({"part": part, "whole": whole})
            distributed.barrier()
        torch.multiprocessing.start_processes(work, nprocs=2, start_method="fork")
    """
    [notice] = [line for line in run_script(run, code).stderr.splitlines() if "tuimon" in line]
    assert "'part' is a DTensor, and covers only this rank's shard" in notice
    assert points(run, "part") == points(run, "whole") == [(1, 2), (2, 2)]
