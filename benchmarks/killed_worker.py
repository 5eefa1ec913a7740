"""TVLA on a loopback Dask cluster of two processes, one of which is killed midway, beside a local run.

python -m benchmarks.killed_worker
"""

import os
import signal
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from distributed import Client, LocalCluster

import leakbench

TARGET = "paef-forkskinny-128-192:table4"
CAMPAIGN = {"traces": 60_000}


def with_a_killed_worker(source: Any, **options: Any) -> Any:
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        victim, process = next(iter(client.run(os.getpid).items()))
        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(leakbench.tvla, source, scheduler=cluster.scheduler_address, **options)
            # Midway: the worker has finished one shard, and has another in hand.
            worker = cluster.scheduler.workers[victim]
            while not (worker.has_what and worker.processing):
                if wait([job], timeout=0.005).done:
                    raise SystemExit(f"The job ended before the kill: {job.result().verdict}.")
            os.kill(process, signal.SIGKILL)
            return job.result()


def main() -> None:
    agreed = []
    with TemporaryDirectory() as folder:
        store = Path(folder) / "a.zarr"
        leakbench.capture(TARGET, out=store, **CAMPAIGN)
        for name, source, options in (("campaign", TARGET, CAMPAIGN), ("store", store, {})):
            local, spread = (
                run(source, order=2, **options) for run in (leakbench.tvla, with_a_killed_worker)
            )
            keys = ("verdict", "class_counts", "peak_sample", "traces_to_detection")
            difference = np.abs(local.t - spread.t).max()
            agreed.append(
                difference < 1e-9 and all(getattr(local, key) == getattr(spread, key) for key in keys)
            )
            print(
                f"{name}: {spread.verdict}, {spread.n_traces:,} traces, t within {difference:.1e}; same: {agreed[-1]}"
            )
    raise SystemExit(not all(agreed))


if __name__ == "__main__":
    main()
