"""MLflow's SQLite store, which is `mlflow.db` unless the script names another."""

from tuimon.formats.items import Facts, Format
from tuimon.formats.tool import Head, Precedence, Tool
from tuimon.formats.tools import mlflow
from tuimon.formats.trackers.database import Database, columns_of

_DATABASE = Database(
    # Before MLflow 2, a run's name was only a tag.
    runs="""
        SELECT run_uuid,
            CASE experiments.name WHEN 'Default' THEN '' ELSE experiments.name || '/' END || coalesce(
                nullif(runs.name, ''),
                (SELECT value FROM tags WHERE key = 'mlflow.runName' AND tags.run_uuid = runs.run_uuid),
                run_uuid),
            'deleted' IN (runs.lifecycle_stage, experiments.lifecycle_stage),
            CASE status WHEN 'KILLED' THEN 'stopped' ELSE lower(status) END
        FROM runs LEFT JOIN experiments USING (experiment_id)""",
    params="SELECT rowid AS id, run_uuid, key, value FROM params",
    # NaN is stored as a flag, and infinity as the largest float. A point with no step has step 0.
    points="""
        SELECT metrics.rowid AS id, run_uuid, key, metrics.step, metrics.timestamp / 1000.0,
            CASE WHEN metrics.is_nan THEN NULL
                WHEN abs(metrics.value) > 1.797e308 THEN metrics.value * 2 ELSE metrics.value END,
            metrics.step != 0 OR coalesce(latest_metrics.step, 0) != 0
        FROM metrics LEFT JOIN latest_metrics USING (key, run_uuid)""",
    dialect=mlflow.DIALECT,
    facts=Facts(tells_end=True),
)


def _recognise(head: Head) -> Format | None:
    if not {"metrics.run_uuid", "latest_metrics.step"} <= columns_of(head):
        return None
    from tuimon.formats.trackers.database_parser import database_format

    return database_format(TOOL.name, _DATABASE, head)


TOOL = Tool(
    "mlflow-db",
    Precedence.STORE,
    family="mlflow",
    recognise=_recognise,
    file_names=("*.db", "*.sqlite", "*.sqlite3"),
)
