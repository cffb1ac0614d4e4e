"""A real two-node cluster on loopback, started by the caller."""

import threading

import pytest
from cases import run, scenario

import csnet
from csnet.runtime.private import private_settings

NETWORK = scenario(
    trials=3,
    signal__n=4000,
    sensors__count=4,
    allocation__rates="equal",
    allocation__mean_rate=0.11,
    fusion__tolerance=0,
    fusion__max_rounds=100,
    fusion__local_steps=1,  # trials must outlast the node
)


@pytest.fixture(scope="module")
def cluster():
    with private_settings() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_TMPDIR", folder)
        import ray
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            cluster.add_node(num_cpus=1, num_gpus=0, include_dashboard=False)
            cluster.add_node(num_cpus=1, num_gpus=0)
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()


@pytest.mark.slow
def test_an_address_spreads_the_sensors_and_changes_nothing(cluster):
    import ray

    with csnet.session(cluster.address) as backend:
        assert csnet.run(NETWORK).mse == pytest.approx(run(NETWORK).mse, rel=1e-6)
        assert len(set(backend.placement)) == 2
    assert not ray.is_initialized()


@pytest.mark.slow
def test_the_callers_ray_is_used_survives_a_lost_node_and_is_left_running(cluster):
    import ray

    ray.init(address=cluster.address, logging_level="ERROR", log_to_driver=False)
    (node,) = cluster.worker_nodes
    remover = threading.Timer(0.03, lambda: cluster.remove_node(node, allow_graceful=False))
    result = csnet.run(NETWORK, progress=lambda done, total: remover.ident or remover.start())
    remover.join()
    assert "rerun from its seed" in result.notes[0]
    assert result.totals["error"] == pytest.approx(run(NETWORK).totals["error"], rel=1e-6)
    assert ray.is_initialized()
