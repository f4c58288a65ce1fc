"""`tuimon run` in a batch job."""

import shlex

import pytest

from tests.launcher.jobs import LISTENER, Job
from tests.slurm.cluster import until

# How the batch script starts the job, and how it is signalled.
WAYS = {
    "the batch shell alone": ("exec {}", ["--batch"]),
    "the batch shell and its children": ("trap : USR1 TERM; {}", ["--full"]),
    "a step": ("srun {}", []),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_warning_and_then_a_cancellation_each_reach_the_job_once(cluster, way, tmp_path):
    job, (script, options) = Job(tmp_path), WAYS[way]
    saving = "time.sleep(1)"  # in which a second signal would come
    number = cluster.submit(job.folder, script.format(shlex.join(job.command(LISTENER + saving))))
    try:
        assert job.wait_until_ready()["slurm"]["job_id"] == number
        cluster.run("scancel", "--signal=USR1", *options, number)
        until(job.signals)
        cluster.run("scancel", number)
        until(lambda: "SIGTERM" in job.signals())
    finally:
        job.close()
    until(lambda: cluster.state(number) == "CANCELLED")
    assert job.signals() == ["SIGUSR1", "SIGTERM"]
    assert job.records()[-1]["state"] == "stopped"
