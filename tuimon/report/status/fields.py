"""`tuimon status --json`."""

import time
from collections.abc import Sequence
from typing import Any

from tuimon.analysis.health.assessment import Assessment
from tuimon.analysis.metrics import figures
from tuimon.analysis.quantiles import finite_median
from tuimon.model.job import Job
from tuimon.model.resources import Resources
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.report.status.diagnosis_fields import diagnosis_fields
from tuimon.report.values import strict, whole
from tuimon.report.wording.jobs import stop_command
from tuimon.report.wording.phrases import notes, skipped_lines
from tuimon.schema import json_number


def status_json(runs: Sequence[Run], assessments: Sequence[Assessment]) -> dict[str, Any]:
    return {"runs": [_run(*pair) for pair in zip(runs, assessments, strict=True)]}


def _run(run: Run, assessment: Assessment) -> dict[str, Any]:
    eta = assessment.eta
    return {
        "name": run.name,
        "path": run.path,
        "format": run.format,
        "host": run.host,
        "state": assessment.state,
        "reason": assessment.reason or None,
        "error": run.vitals.error,
        "attempts": run.attempt_count,
        "step": run.step,
        "total_steps": run.total_steps,
        "epoch": whole(run.epoch),
        "steps_per_second": assessment.rate,
        "elapsed_seconds": assessment.elapsed,
        "eta_seconds": eta.seconds if eta else None,
        "eta_range_seconds": [eta.low, eta.high] if eta else None,
        "job": _job(run.job) if run.job else None,
        "stop_command": stop_command(run, assessment) or None,
        "skipped_lines": skipped_lines(run, assessment),
        "dropped_rows": run.dropped_rows,
        "warnings": notes(run, assessment),
        "alerts": [
            {"kind": alert.kind, "metric": alert.metric, "step": alert.step, "message": alert.message}
            for alert in assessment.alerts
        ],
        **diagnosis_fields(run, assessment),
        "launch": run.launch._asdict() if run.launch else None,
        "resources": _resources(run.resources) if run.resources else None,
        "config": strict(run.config),
        "metrics": {key: _metric(series) for key, series in run.shown.items()},
    }


def _job(job: Job) -> dict[str, Any]:
    return {
        "id": job.id,
        "name": job.name or None,
        "state": job.state,
        "reason": job.reason or None,
        "nodes": job.nodes or None,
        "restarts": job.restarts if job.state else None,
        "seconds_left": job.seconds_left(time.time()),
    }


def _resources(used: Resources) -> dict[str, Any]:
    """The last reading."""
    readings = {
        "cpu_cores": used.cpu,
        "memory_bytes": used.memory,
        "memory_free_bytes": used.memory_free,
        "disk_free_bytes": used.disk_free,
    }
    return {
        **{name: whole(finite_median(values[-1:])) for name, values in readings.items()},
        "memory_limit_bytes": whole(used.memory_limit),
        "limited_by": used.limited_by or None,
    }


def _metric(series: Series) -> dict[str, Any]:
    lowest, highest, best = figures.lowest(series), figures.highest(series), figures.best(series)
    return {
        "split": series.split,
        "name": series.name,
        "count": len(series),
        "nonfinite": figures.nonfinite_count(series),
        "last": json_number(float(series.value[-1])),
        "last_step": whole(float(series.step[-1])),
        "median": figures.median(series),
        "min": lowest.value if lowest else None,
        "max": highest.value if highest else None,
        "best": best.value if best else None,
        "best_step": whole(best.step) if best else None,
    }
