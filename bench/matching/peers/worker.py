"""Run one matcher on one job in a separate process: `worker.py ADAPTER JOB_DIRECTORY`.

An adapter module has a class `Peer(directory, settings)` that prepares the roads, with three
methods that are called per trace. `build_request` builds the input. `match_request` is the timed
call. `parse_response` yields the route's lines, and fills `positions` with whichever of lon, lat,
link row and confidence the matcher reports.
"""

import importlib
import json
import os
import pickle
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl


def get_cpu_seconds() -> float:
    return time.process_time() + sum(os.times()[2:4])


def get_peak_memory_mb() -> float:
    """Return the peak RSS from VmHWM, which unlike getrusage's value is reset by exec."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def main(adapter: str, directory: Path) -> None:
    job = json.loads((directory / "job.json").read_text())
    module = importlib.import_module(adapter)
    started = get_cpu_seconds()
    peer = module.Peer(directory, job["settings"])
    result = {"prepare_s": get_cpu_seconds() - started, "runs": []}
    for index, options in enumerate(job["options"]):
        seconds, positions, lines = 0.0, [], {}
        fixes = pl.read_parquet(directory / f"fixes-{index}.parquet")
        is_batched = hasattr(peer, "takes_batches") and not job["scored"]
        for trace in [fixes] if is_batched else fixes.partition_by("trace"):
            request = peer.build_request(trace, options)
            started = get_cpu_seconds()
            response = peer.match_request(request)
            seconds += get_cpu_seconds() - started
            if job["scored"]:
                trace_positions = np.full((trace.height, 4), np.nan)
                lines[trace["trace"][0]] = [
                    list(line) for line in peer.parse_response(response, trace_positions)
                ]
                positions += trace_positions.tolist()
        result["runs"].append({"match_s": seconds, "positions": positions, "lines": lines})
    (directory / "result.pickle").write_bytes(
        pickle.dumps(result | {"peak_mb": get_peak_memory_mb()})
    )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
