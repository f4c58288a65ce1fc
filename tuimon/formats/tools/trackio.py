"""trackio's `PROJECT.db`. It does not record how a run ended."""

from tuimon.formats.items import Format
from tuimon.formats.tool import Head, Precedence, Tool
from tuimon.formats.tools import wandb
from tuimon.formats.trackers.database import Database, columns_of


def _recognise(head: Head) -> Format | None:
    columns = columns_of(head)
    if not {"metrics.run_name", "metrics.metrics"} <= columns:
        return None
    from tuimon.formats.trackers.database_parser import database_format

    run = "run_id" if "metrics.run_id" in columns else "run_name"  # older versions know a run by its name
    has_configs = f"configs.{run}" in columns
    database = Database(
        runs=f"SELECT {run}, run_name, 0, NULL FROM configs" if has_configs else "",
        configs=f"SELECT id, {run}, config FROM configs" if has_configs else "",
        rows=f"SELECT id, {run}, step, timestamp, metrics FROM metrics",
        dialect=wandb.TOOL.dialect,
        media={"trackio.histogram": "histogram", "trackio.image": "image", "trackio.audio": "audio"},
    )
    return database_format(TOOL.name, database, head)


TOOL = Tool("trackio", Precedence.STORE, recognise=_recognise, file_names=("*.db",))
