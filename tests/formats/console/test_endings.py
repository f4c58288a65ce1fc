"""How a job ended, by what it printed last."""

import pytest

from tests.formats.console.printing import printed
from tuimon.formats.console.endings import ending_of
from tuimon.model.state import State

OPENING = "Loading the training data from /data\nBuilding the model now\n"
STEPS = "".join(f"step {step} loss {3 - step / 10:.2f}\n" for step in range(1, 7))
CANCELLED = "slurmstepd: error: *** JOB 7 ON gpu1 CANCELLED AT 2024-05-21T10:00:00{} ***\n"
WATCHDOG = "[rank0]:[E ProcessGroupNCCL.cpp:563] [Rank 0] Watchdog caught collective operation timeout: x\n"


def traceback(error, prefix=""):
    lines = ["Traceback (most recent call last):", '  File "train.py", line 9, in <module>', "    f()", error]
    return "".join(f"{prefix}{line}\n" for line in lines)


TERMINATING = (
    "W0521 10:00:00.778000 28 torch/multiprocessing/spawn.py:165] Terminating process 29 via SIGTERM\n"
)

ENDINGS = {
    TERMINATING + traceback("torch.ProcessExitedException: process 1 terminated"): (State.FAILED, ""),
    traceback("KeyError: 'x'") + "Done.\n": (State.FAILED, ""),
    traceback("torch.OutOfMemoryError: CUDA out of memory. Tried"): (State.FAILED, "out of memory"),
    "^C" + traceback("KeyboardInterrupt"): (State.STOPPED, "interrupted"),
    traceback("torch.SignalException: Process 7 got signal: 15"): (State.STOPPED, "terminated"),
    traceback("KeyError: 1") + traceback("SignalException: Process 7 got signal: 15"): (State.FAILED, ""),
    WATCHDOG + traceback("torch.ChildFailedError: "): (State.FAILED, "NCCL time-out"),
    CANCELLED.format(""): (State.STOPPED, "cancelled"),
    traceback("KeyError: 'x'") + CANCELLED.format(""): (State.FAILED, ""),
    CANCELLED.format("") + traceback("RuntimeError: worker is killed by signal"): (
        State.STOPPED,
        "cancelled",
    ),
    CANCELLED.format(" DUE TO TIME LIMIT") + traceback("OSError: x"): (State.STOPPED, "time limit"),
    CANCELLED.format(" DUE TO PREEMPTION"): (State.STOPPED, "pre-empted"),
    CANCELLED.format(" DUE TO JOB REQUEUE"): (State.STOPPED, "requeued"),
    CANCELLED.format(" DUE TO NODE FAILURE, SEE SLURMCTLD LOG"): (State.FAILED, "node failure"),
    "slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.\n": (State.FAILED, "out of memory"),
    "run.sh: line 4:  1234 Killed                  python train.py\n": (State.FAILED, "killed"),
    "Segmentation fault (core dumped)\n": (State.FAILED, "segmentation fault"),
    "srun: error: gpu1: task 0: Killed\n": (State.FAILED, "killed"),
    "srun: error: gpu1: tasks 0-3: Segmentation fault\n": (State.FAILED, "segmentation fault"),
    "Training complete!\n": (State.FINISHED, ""),
    "Training finished with exit code 0\n": (State.FINISHED, ""),
    "Training finished with error 0.02\n": (State.FINISHED, ""),
    "Training finished with exit code: 137\n": (State.FAILED, ""),
    "Training finished with error: disk full\n": (State.FAILED, ""),
    "Received SIGTERM, saving a checkpoint\nTraining finished\n": (State.STOPPED, "interrupted"),
    "Training interrupted by user\nTraining complete\n": (State.STOPPED, "interrupted"),
    "Finished Training\nException ignored in: <f>\n" + traceback("OSError: x"): (State.FINISHED, ""),
    "Training finished\n" + traceback("OSError: No space left on device"): (State.FAILED, ""),
    "Early stopping triggered\n": (State.FINISHED, "early stopping"),
}
NO_ENDINGS = [
    "Done.\n",
    "Epoch 1 training finished\n",
    "Training is not complete\n",
    "Warmup training finished, unfreezing the backbone\n",
    "EarlyStopping counter: 1 out of 10\n",
    "Finished training the tokenizer\n",
    "The training data is done loading\n",
    "Training done: 50%\n",
    "Training over 8 GPUs\n",
    "W0521 10:00:00.778000 28 loader.py:165] Skipping a file\n" + traceback("OSError: x"),
    "--- Logging error ---\n" + traceback("ValueError: x"),
    traceback("OSError: retrying") + STEPS.replace("step ", "step 1"),
    "Training done\n" + STEPS.replace("step ", "step 1") + "Training done\n",
]


@pytest.mark.parametrize("tail", ENDINGS)
def test_an_ending_has_its_state_and_its_cause(tail):
    for ending in (printed(STEPS + tail).ending, ending_of((STEPS + tail).encode())):
        assert (ending.state, ending.reason) == ENDINGS[tail]


@pytest.mark.parametrize("tail", NO_ENDINGS)
def test_there_is_no_ending_without_evidence(tail):
    assert printed(STEPS + tail).ending.state is None
    assert ending_of((STEPS + tail).encode()) is None


def test_the_traceback_is_that_of_the_rank_that_failed_first():
    waiting = traceback("RuntimeError: Connection reset by peer", "[rank0]: ").splitlines(keepends=True)
    failing = traceback("ValueError: bad batch", "[rank1]: ").splitlines(keepends=True)
    mixed = "".join(line for pair in zip(waiting, failing, strict=True) for line in pair)
    ending = printed(STEPS + mixed + WATCHDOG + traceback("torch.ChildFailedError: ")).ending
    assert (ending.error, ending.traceback + "\n") == ("ValueError: bad batch", traceback(ending.error))
    assert ending.rank == 1


@pytest.mark.parametrize(("between", "rank"), [("", 1), (CANCELLED.format(" DUE TO JOB REQUEUE"), 0)])
@pytest.mark.parametrize("before", [OPENING, STEPS])
def test_buffered_steps_do_not_hide_the_rank_that_failed_first(before, between, rank):
    first = traceback("ValueError: bad batch", "[rank1]: ") + between
    text = before + first + STEPS.replace("step ", "step 1") + LOST
    assert printed(text).ending.rank == ending_of(text.encode()).rank == rank


def torchrun_report(*ranks, closed=()):
    """Each rank is its number, its exit code and its signal. The last is the root cause."""
    lines = [f"W0521 10:00:00 api.py:897] Sending process 70{rank} closing signal SIGTERM" for rank in closed]
    lines += [*traceback("torch.errors.ChildFailedError: ").splitlines(), "=" * 40, "train.py FAILED"]
    for rank, status, signal in ranks:
        lines += [
            f"  rank      : {rank} (local_rank: {rank % 8})",
            f"  exitcode  : {status} (pid: 70{rank})",
            "  error_file: <N/A>",
            f"  traceback : Signal {-status} ({signal}) received" if signal else "  traceback : To enable",
        ]
    return "".join(f"{line}\n" for line in lines)


LOST = traceback("RuntimeError: Connection closed by peer", "[rank0]: ")


@pytest.mark.parametrize("label", ["", "3: "])
@pytest.mark.parametrize(
    ("tail", "reason", "rank"),
    [
        (torchrun_report((0, -15, "SIGTERM"), (9, -9, "SIGKILL"), closed=[0]), "killed by SIGKILL", 9),
        (torchrun_report((1, -11, "SIGSEGV")), "killed by SIGSEGV", 1),
        (torchrun_report((1, 1, "")), "exit status 1", 1),
        (LOST + torchrun_report((1, 3, "")), "exit status 3", 1),
        (LOST + torchrun_report((1, -9, "SIGKILL"), (0, 1, "")), "killed by SIGKILL", 1),
        (LOST + torchrun_report((1, -9, "SIGKILL"), (0, 1, ""), closed=[1]), "", 0),
        (WATCHDOG + torchrun_report((0, -6, "SIGABRT")), "NCCL time-out", 0),
    ],
)
def test_torchrun_names_the_rank_that_ended_with_no_traceback(tail, reason, rank, label):
    text = STEPS + "".join(label + line for line in tail.splitlines(keepends=True))
    for ending in (printed(text).ending, ending_of(text.encode())):
        assert (ending.state, ending.reason, ending.rank) == (State.FAILED, reason, rank)


def test_chained_exceptions_are_one_traceback_that_ends_in_the_last():
    text = traceback("KeyError: 1") + "\nDuring handling of the above exception, another occurred:\n\n"
    ending = printed(STEPS + text + traceback("ValueError: 2")).ending
    assert (ending.error, ending.traceback + "\n") == ("ValueError: 2", text + traceback("ValueError: 2"))


def test_a_bar_that_is_drawn_again_after_a_traceback_does_not_undo_it():
    bars = [f"\r 5%|█  | {n}/90 [00:0{n}<00:09, 1.0it/s, loss=0.{n}5]" for n in range(1, 7)]
    text = "".join(bars) + traceback("KeyError: 1") + bars[-1] + "\n"
    assert printed(text).ending.error == ending_of(text.encode()).error == "KeyError: 1"


def test_a_new_start_withdraws_the_ending_before_its_first_step():
    text = OPENING + STEPS + CANCELLED.format(" DUE TO JOB REQUEUE")
    assert printed(text + OPENING, cuts=[len(text)], live=True).ending.state is None


@pytest.mark.parametrize("script", ["/env/site-packages/torch/cuda.py", "src/pretrain_gpt.py"])
def test_a_job_that_died_before_its_first_step_is_a_failed_run(script):
    text = traceback("RuntimeError: no GPU").replace("train.py", script)
    found = printed(OPENING + text)
    assert (found.facts.is_job, found.ending.state, found.points) == (True, State.FAILED, {})


def test_an_ending_is_the_same_wherever_the_input_is_cut():
    text = (STEPS + "Training finished\n" + traceback("OSError: full")).encode()
    assert printed(text, cuts=range(len(text)), live=True) == printed(text)
