import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pandas as pd
import pytest

import acksim

# The cells differ in their workers, and so in their metrics; and chunks differ in the type of `slowdown`.
AXES = {"workers.w.slowdown": [1, 1.5], "workers.w.count": range(2, 6), "workers.w.prefetch": [1, 2, 10]}


def assert_same_rows(spread, local):
    pd.testing.assert_frame_equal(pd.DataFrame(spread), pd.DataFrame(local), check_exact=True)


def processes():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


@pytest.mark.parametrize("make", [ThreadPoolExecutor, processes])
def test_an_executor_gives_the_rows_of_one_machine(make, fleet):
    with make() as executor:
        spread = acksim.sweep(fleet, AXES, baseline=1, executor=executor, chunk_size=5)
        missed = acksim.sweep(fleet | {"expect": {"lost": 1}}, executor=executor)
        with pytest.raises(acksim.InputError, match="count"):
            acksim.sweep(fleet, {"workers.w.count": [*range(1, 50), -1, *range(50, 99)]}, executor=executor)
    assert_same_rows(spread, acksim.sweep(fleet, AXES, baseline=1))
    assert not missed.ok


def test_shards_join_into_the_whole(fleet):
    shards = [acksim.sweep(fleet, AXES, shard=f"{index}/5") for index in range(1, 6)]
    assert_same_rows(pd.concat(shards, ignore_index=True), acksim.sweep(fleet, AXES))


def test_a_worker_with_other_sample_files_is_refused(fleet, tmp_path):
    samples = tmp_path / "samples.csv"
    samples.write_text("duration\n0.1\n0.2\n")

    class Elsewhere(ThreadPoolExecutor):
        def submit(self, function):
            samples.write_text("duration\n0.3\n")
            return super().submit(function)

    durations = {"tasks.job.duration": {"samples": samples, "column": "duration"}}
    with Elsewhere(1) as executor, pytest.raises(acksim.InputError, match="sample files"):
        acksim.sweep(fleet, set=durations, executor=executor)


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_rows(fleet):
    distributed = pytest.importorskip("distributed", minversion="2023.10")

    class KillAtThirdChunk(distributed.WorkerPlugin):
        """The worker dies with results in its memory and a chunk in hand."""

        started = 0

        def setup(self, worker):
            self.doomed = os.getpid() == victim

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.doomed and self.started == 3:
                os.kill(os.getpid(), signal.SIGKILL)

    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.run(lambda: acksim.run("profile-a").ok)  # Both are ready, so that both get chunks.
        victim = min(client.run(os.getpid).values())
        client.register_plugin(KillAtThirdChunk())
        spread = acksim.sweep(fleet, AXES, executor=client, chunk_size=1)
        survivors = client.run(os.getpid).values()
    assert victim not in survivors
    assert_same_rows(spread, acksim.sweep(fleet, AXES))
