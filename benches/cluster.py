"""Centers an 8 GB Dask array on two workers that have 1 GB each."""

import resource
import time

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, get_worker
from harness import contaminated

import genhuber as gh

CHUNKS, CHUNK = 200, 5_000_000


def make_chunk(block_id=None):
    worker = get_worker()
    worker.chunks_made = getattr(worker, "chunks_made", 0) + 1
    return contaminated(CHUNK, block_id)


def usage(dask_worker):
    """The chunks made since the last call, and the peak memory in MB."""
    made, dask_worker.chunks_made = getattr(dask_worker, "chunks_made", 0), 0
    return made, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": "1GB"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        x = da.map_blocks(make_chunk, chunks=((CHUNK,) * CHUNKS,), meta=np.empty(0))
        print(
            "| Statistic | Value | Passes | Time | Peak memory of a worker |\n" + "| --- " * 5 + "|"
        )
        for name, lazy in [("Dask `mean`", x.mean()), ("`center`", gh.center(x))]:
            start = time.perf_counter()
            value = lazy.compute()
            taken = time.perf_counter() - start
            made, peaks = zip(*client.run(usage).values(), strict=True)
            passes = sum(made) / CHUNKS
            print(f"| {name} | {value:.4f} | {passes:g} | {taken:.0f} s | {max(peaks):.0f} MB |")
