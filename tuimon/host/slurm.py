"""The SLURM job that a process runs in. Sent to remote hosts: standard library, Python 3.8."""

from __future__ import annotations

import os
from typing import Any, Mapping

NAMES = {
    "job_id": "SLURM_JOB_ID",
    "array_job_id": "SLURM_ARRAY_JOB_ID",
    "array_task_id": "SLURM_ARRAY_TASK_ID",
    "cluster": "SLURM_CLUSTER_NAME",
}
NUMBERS = {"restart_count": "SLURM_RESTART_COUNT", "end_time": "SLURM_JOB_END_TIME"}


def current_job(environment: Mapping[str, str] = os.environ) -> dict[str, Any] | None:
    """The `slurm` field of a start record, or None outside a job."""
    names = {key: environment.get(variable, "") for key, variable in NAMES.items()}
    numbers = {key: environment.get(variable, "") for key, variable in NUMBERS.items()}
    job: dict[str, Any] = {key: text for key, text in names.items() if text}
    job.update({key: int(text) for key, text in numbers.items() if text.isdecimal()})
    return job if "job_id" in job else None


def memory_limit() -> int | None:
    """The bytes that this process's job was given on this node."""
    per_node, per_cpu, cpus = (
        int(text) if text.isdecimal() else 0
        for name in ("SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE")
        for text in [os.environ.get(name, "")]
    )
    return (per_node or per_cpu * cpus) * 1024 * 1024 or None
