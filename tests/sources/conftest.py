import pytest

from tests.sources.sshd import Host
from tests.sources.viewer import Viewer


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path / "host")


@pytest.fixture
def view():
    viewers = []

    def view(path, **options):
        viewers.append(Viewer(path, **options))
        return viewers[-1]

    yield view
    for viewer in viewers:
        viewer.source.close()


@pytest.fixture
def view_remote(view, host):
    return lambda path, **options: view(f"gpu3:{path}", ssh=host.ssh, **options)


@pytest.fixture(params=["view", "view_remote"])
def view_either(request):
    return request.getfixturevalue(request.param)
