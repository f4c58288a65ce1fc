"""A growing `.wandb` file."""

from tuimon.formats.dialects.dialect import Plan
from tuimon.formats.items import Item, Parser, Retraction
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.parsing.protobuf import text
from tuimon.formats.parsing.rows import Fields, rows_from_dicts
from tuimon.formats.trackers.axis import ROWS_TO_CHOOSE, TRACKER_STEP, choose_step, with_step
from tuimon.formats.wandb import messages
from tuimon.formats.wandb.history import as_dicts
from tuimon.formats.wandb.records import RecordJoiner
from tuimon.formats.wandb.run import RunReader


class _Opening:
    """A run's records, up to the rows that settle which key is its step."""

    def __init__(self) -> None:
        self.records: list[bytes] = []
        self.rows: list[Fields] = []
        self.step_metrics: dict[str, None] = {}  # as `define_metric` has named them, in order

    def add(self, records: list[bytes]) -> None:
        unheard = Faults()  # the run's reader tells of them
        merged = messages.merged(records, unheard)
        self.records += records
        self.step_metrics.update({text(m.step_metric): None for m in merged.metrics if m.step_metric})
        self.rows += as_dicts(merged.histories[: ROWS_TO_CHOOSE - len(self.rows)], unheard)


class WandbParser(Parser):
    """Reads records as they come, and from the start again if the first rows come to show another step."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._faults = Faults()
        self._damage: list[Item] = []
        self._joiner = RecordJoiner(self._faults)
        self._opening: _Opening | None = _Opening()
        self._axes = [plan.step_key or TRACKER_STEP]  # the step, and then the declared step metrics
        self._run = self._new_reader()

    @property
    def unfinished(self) -> bool:
        return self._joiner.unfinished

    def explain(self) -> list[str]:
        return [f"the step is {self._axes[0]}"]

    def feed(self, data: bytes) -> list[Item]:
        records = self._joiner.feed(data)
        items = self._faults.take()
        self._damage += items
        if records and (opening := self._opening):
            opening.add(records)
            if (axes := self._axes_of(opening)) != self._axes:
                self._axes = axes
                self._run = self._new_reader()
                items, records = [Retraction(), *self._damage], opening.records
            if len(opening.rows) == ROWS_TO_CHOOSE:
                self._opening = None
        return [*items, *self._run.read(records, self._joiner.length)] if records else items

    def _axes_of(self, opening: _Opening) -> list[str]:
        rows = rows_from_dicts(opening.rows, range(len(opening.rows)))
        return [self._plan.step_key or choose_step(rows, opening.step_metrics), *opening.step_metrics]

    def _new_reader(self) -> RunReader:
        step, *declared = self._axes
        return RunReader(self._plan._replace(dialect=with_step(self._plan.dialect, step, declared)), step)
