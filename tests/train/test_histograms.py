import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.train.runs import events, lines, run_script
from tuimon.train.media.histograms import histogram, model_histograms


@given(st.lists(st.floats(width=32) | st.sampled_from([1.0, 1 + 2**-52]), max_size=40))
def test_a_histogram_agrees_with_numpy(values):
    found = histogram(values, "x")
    finite = np.array([value for value in values if math.isfinite(value)])
    assert (found["count"], sum(found["counts"])) == (len(values), len(finite))
    assert found["nonfinite"] == len(values) - len(finite)
    if len(finite):
        figures = [found[key] for key in ("min", "max", "mean", "std")]
        assert figures == pytest.approx([finite.min(), finite.max(), finite.mean(), finite.std()])
        assert found["counts"] == np.histogram(finite, found["edges"])[0].tolist()


def test_a_model_gives_the_weights_and_gradients_that_it_has(writer, run, torch):
    model = torch.nn.Sequential(torch.nn.Embedding(4, 2, sparse=True), torch.nn.Linear(2, 1))
    model[1].bias.requires_grad_(False)
    model(torch.tensor([1])).sum().backward()
    model[1].weight.grad[0, 0] = math.nan
    model.append(torch.nn.LazyLinear(1))
    writer.log_model(model)
    [pointer] = events(run, "histograms")
    found = {line["name"]: line for line in lines(run / "log-001" / pointer["path"])}
    assert list(found) == [
        "weights/0.weight",
        "gradients/0.weight",
        "weights/1.weight",
        "gradients/1.weight",
        "weights/1.bias",
    ]
    assert found["weights/1.bias"]["value"] == model[1].bias.item()
    assert found["gradients/1.weight"]["nonfinite"] == 1
    assert found["weights/0.weight"]["std"] == pytest.approx(
        model[0].weight.std(correction=0).item(), rel=1e-5
    )


def module_of(torch, values):
    return torch.nn.ParameterDict({"w": torch.nn.Parameter(torch.as_tensor(values))})


def test_a_large_parameter_has_exact_figures_and_bars_that_add_up(torch):
    values = np.random.default_rng(1).normal(1000, 0.5, 300_001).astype(np.float32)
    values[[5, 70_000, 200_000, 299_999]] = math.nan, math.inf, 1020, 990
    finite = values[np.isfinite(values)].astype(np.float64)
    [(_, found)] = model_histograms(module_of(torch, values))
    assert [found[key] for key in ("count", "nonfinite", "min", "max")] == [300_001, 2, 990, 1020]
    assert [found["mean"], found["std"]] == pytest.approx([finite.mean(), finite.std()], rel=1e-11)
    assert (sum(found["counts"]), found["counts"][0], found["counts"][-1]) == (len(finite), 1, 1)
    exact = np.histogram(finite, found["edges"])[0].tolist()
    assert found["counts"] == pytest.approx(exact, abs=len(finite) / 100)
    assert histogram(values, "w")["counts"] == exact


def test_the_sample_sees_every_column(torch):
    [(_, found)] = model_histograms(module_of(torch, torch.arange(4.0).repeat(16_384, 1)))
    assert [count for count in found["counts"] if count] == pytest.approx([16_384] * 4, rel=0.05)


def test_the_sample_is_fixed_and_leaves_the_global_generators_alone(torch):
    def generators():
        return torch.get_rng_state().tolist(), str(np.random.get_state())

    model = module_of(torch, torch.randn(50_000))
    before = generators()
    assert list(model_histograms(model)) == list(model_histograms(model))
    assert generators() == before


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16", "int64"])
def test_a_logged_tensor_can_still_be_freed_as_fsdp_does(torch, dtype):
    tensor = torch.ones(4, dtype=getattr(torch, dtype))
    assert histogram(tensor, "ones")["mean"] == 1
    assert tensor.untyped_storage().resize_(0).size() == 0


def test_a_zero3_parameter_gives_its_partition_until_it_is_gathered(torch):
    model = module_of(torch, torch.empty(0))
    model["w"].ds_tensor, model["w"].ds_numel = torch.tensor([1.0, 2.0]), 4
    [(_, found)] = model_histograms(model)
    assert (found["count"], found["max"], found["shard"]) == (2, 2, True)
    model["w"].data = torch.arange(1.0, 5.0)
    [(_, found)] = model_histograms(model)
    assert (found["count"], found["max"], "shard" in found) == (4, 4, False)


SHARDED = """
    import torch
    from torch import distributed
    from torch.distributed.fsdp import FullyShardedDataParallel as FSDP, fully_shard
    from torch.distributed.tensor import Replicate, distribute_tensor

    def train(rank):
        store = distributed.FileStore(RUN + ".store", 2)
        distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
        mesh, cpu = distributed.init_device_mesh("cpu", (2,)), torch.device("cpu")
        models = {
            "fsdp2": fully_shard(torch.nn.Linear(4, 4), mesh=mesh),
            "flat": FSDP(torch.nn.Linear(4, 4), device_id=cpu),
            "views": FSDP(torch.nn.Linear(4, 4), device_id=cpu, use_orig_params=True),
        }
        replicated = distribute_tensor(torch.ones(4), mesh, [Replicate()])
        writer = tuimon.Writer(RUN)
        for name, model in models.items():
            model(torch.ones(1, 4)).sum().backward()
            if rank == 0:
                writer.log_model(model, split=name)
        with FSDP.summon_full_params(models["views"]):
            writer.log_model(models["views"], split="gathered")
        if rank == 0:
            writer.log_histogram("weight", models["fsdp2"].weight, split="tensor")
            writer.log_histogram("ones", replicated, split="replicated")
        writer.close()
        distributed.barrier()
        distributed.destroy_process_group()

    torch.multiprocessing.start_processes(train, nprocs=2, start_method="fork")
"""


def test_rank_0_alone_logs_its_shards_and_marks_them(torch, run):
    done = run_script(run, SHARDED, GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1")
    assert (done.returncode, done.stderr.count("only this rank's shard")) == (0, 1), done.stderr
    found = {}
    for line in lines(run / "log-001/media/histograms.jsonl"):
        found.setdefault(line["split"], []).append((line["count"], line.get("shard", False)))
    assert found == {
        "fsdp2": [(8, True), (8, True), (2, True), (2, True)],
        "flat": [(10, True), (10, True)],
        "views": [(10, True), (10, True), (0, True)],
        "gathered": [(16, False), (10, True), (4, False)],
        "tensor": [(8, True)],
        "replicated": [(4, False)],
    }
