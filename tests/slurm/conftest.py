import pytest

from tests.slurm.cluster import Cluster, require_slurm


@pytest.fixture(scope="session")
def cluster():
    require_slurm()
    with Cluster() as running:
        yield running
