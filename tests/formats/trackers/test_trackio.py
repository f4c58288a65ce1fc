from tests.formats.trackers import clients
from tests.formats.trackers.clients import points
from tests.sources.sshd import Host
from tuimon.store.loader import Loader
from tuimon.store.on_demand.media import MediaReader
from tuimon.store.options import Options

TRAINING = """
    import numpy, trackio
    for name in ("first", "second"):
        trackio.init(project="digits", name=name, config={"lr": 0.1})
        trackio.log({"loss": 2, "grad": {"norm": float("nan")}}, step=10)
        picture = trackio.Image(numpy.zeros((2, 2, 3), "uint8"))
        weights = trackio.Histogram([1, 2, 3], num_bins=2)
        trackio.log({"val/acc": 0.5, "weights": weights, "dot": picture}, step=20)
        trackio.finish()
"""


def test_a_real_database_is_read_over_ssh_and_left_as_it_was(tmp_path):
    folder = clients.run("trackio", tmp_path / "trackio", TRAINING)
    before = {path: path.stat().st_mtime_ns for path in folder.iterdir()}
    with Loader([f"gpu3:{folder}"], Options(ssh=Host(tmp_path / "host").ssh)) as loader:
        first, second = loader.catch_up().runs
        media = {piece.name: piece for piece in MediaReader(loader, second).read(second.media)}
    assert [run.name.rpartition("/")[2] for run in (first, second)] == ["first", "second"]
    assert (first.format, first.config) == ("trackio", {"lr": 0.1})
    assert points(second) == {
        "train/loss": [(10, 2)],
        "train/grad/norm": [(10, "nan")],
        "val/acc": [(20, 0.5)],
    }
    assert media["weights"].counts.tolist() == [1, 2]
    assert media["dot"].data.startswith(b"\x89PNG")
    assert {path: path.stat().st_mtime_ns for path in folder.iterdir()} == before
