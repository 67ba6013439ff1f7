"""A Dask cluster, as real processes on loopback."""

from contextlib import ExitStack

from metersift.pipelines.job import writing
from tests import helpers
from tests.helpers import contents, free_port, manifest_of, queue_file, wait_until
from tests.servers.support import running


def test_dask_gives_the_threaded_queue_also_when_a_worker_is_killed(
    metersift, workspace, tables, tmp_path
):
    from distributed import Client

    address = f"tcp://127.0.0.1:{free_port()}"
    partitioned = ("--set", "compute.partition_rows=30000")
    with writing(workspace) as job:
        helpers.ingest(job, {name: tables[name] for name in ("network", "supply")})
    metersift(workspace, *partitioned, "score")
    balance = contents(queue_file(workspace, "losses"))
    threaded = queue_file(workspace).read_bytes()
    with ExitStack() as stack:
        scheduler = (
            f"dask scheduler --host {address} --no-dashboard --dashboard-address 127.0.0.1:0"
        )
        stack.enter_context(running(*scheduler.split(), folder=tmp_path))
        worker = f"dask worker {address} --nthreads 1 --no-nanny --no-dashboard --host 127.0.0.1"
        workers = [stack.enter_context(running(*worker.split(), folder=tmp_path)) for _ in range(2)]
        client = stack.enter_context(Client(address, timeout=60, set_as_default=False))
        client.wait_for_workers(2, 60)
        on_dask = ("--set", f"compute.dask_address={address}")
        with helpers.start(workspace, *partitioned, *on_dask, "run", "--retrain") as job:

            def is_scoring_or_over():
                return job.poll() is not None or any(workspace.glob(".staging/*/scored-*.arrow"))

            wait_until(is_scoring_or_over, seconds=400, pause=0.01)
            was_busy = sum(map(bool, client.processing().values()))
            workers[0].kill()
            output = job.communicate()[0]
    assert job.returncode == 0, output
    assert was_busy
    assert manifest_of(workspace)["model_version"] == 2
    assert queue_file(workspace).read_bytes() == threaded
    assert contents(queue_file(workspace, "losses")) == balance
