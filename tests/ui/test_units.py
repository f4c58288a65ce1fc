"""Steps, epochs and counts are told in their own units."""

from tests.runs import rows, write_attempt
from tuimon.analysis.health.monitor import News
from tuimon.report.hook import details
from tuimon.report.status.table import status_lines
from tuimon.report.wording.comparison import point


def test_a_log_that_counts_epochs_never_speaks_of_steps(show, tmp_path):
    lines = [f"{epoch},{1 / (epoch + 1)},{2 / (epoch + 1) if epoch < 8 else 'nan'}" for epoch in range(9)]
    (log := tmp_path / "history.csv").write_text("\n".join(["epoch,loss,val_loss", *lines, ""]))
    screen = show(log, (120, 30))
    run, assessment = screen.session.run, screen.session.assessment(screen.session.run)
    assert run.steps_are_epochs
    assert "NaN at epoch" in screen.text
    chart = screen.press("enter", "left")
    assert "epoch" in screen.line_with("raw ")
    printed = "\n".join(status_lines([run], [assessment]))
    for text in (chart, printed, details(News(run, assessment, None, old=False))["TUIMON_MESSAGE"]):
        assert "at step" not in text
        assert "at epoch" in text


def test_a_counter_is_shown_in_millions(show, tmp_path):
    logged = rows(range(1, 380), loss=lambda step: 1 / step, tokens=lambda step: 12_288.0 * step)
    assert "4.657M" in show(write_attempt(tmp_path / "a", {"train": logged})).line_with("tokens")


def test_a_small_point_of_a_rising_metric_keeps_its_digits():
    assert point("progress", 0.004) == "progress 0.004000"
    assert point("tokens", 120_000.0) == "tokens 120,000"


def test_the_table_of_runs_offers_an_equal_epoch(show, tmp_path):
    for name, loss in (("a", 1), ("b", 2)):
        (folder := tmp_path / "sweep" / name).mkdir(parents=True)
        (folder / "history.csv").write_text(f"epoch,loss,val_loss\n0,3,3\n1,2.5,2.5\n2,{loss},{loss}\n")
    assert "at equal epoch" in show(tmp_path / "sweep").press("=")
