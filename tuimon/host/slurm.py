"""The SLURM job that this process runs in. Sent to remote hosts: standard library, Python 3.8."""

from __future__ import annotations

import os
from typing import Any, Mapping

_NAMES = {
    "job_id": "SLURM_JOB_ID",
    "array_job_id": "SLURM_ARRAY_JOB_ID",
    "array_task_id": "SLURM_ARRAY_TASK_ID",
    "cluster": "SLURM_CLUSTER_NAME",
}
_NUMBERS = {"restart_count": "SLURM_RESTART_COUNT", "end_time": "SLURM_JOB_END_TIME"}


def current_job(environment: Mapping[str, str] = os.environ) -> dict[str, Any] | None:
    """The `slurm` field of a start record, or None outside a job."""
    names = {key: environment.get(variable, "") for key, variable in _NAMES.items()}
    numbers = {key: environment.get(variable, "") for key, variable in _NUMBERS.items()}
    job: dict[str, Any] = {key: text for key, text in names.items() if text}
    job.update({key: int(text) for key, text in numbers.items() if text.isdecimal()})
    return job if "job_id" in job else None
