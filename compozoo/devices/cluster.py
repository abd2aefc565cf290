"""Joining the other hosts of a job."""

import importlib.util
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from compozoo.errors import UserError
from compozoo.native import silenced


class Cluster(NamedTuple):
    """Hosts given by hand: host 0's `HOST:PORT`, how many there are, and which one this is."""

    coordinator: str | None = None
    processes: int | None = None
    process_id: int | None = None


def _has_tpu() -> bool:
    chips = Path("/dev/accel0").exists() or Path("/dev/vfio/0").exists()
    return chips and importlib.util.find_spec("libtpu") is not None


def join_arguments(cluster: Cluster, environment: Mapping[str, str]) -> dict[str, Any] | None:
    """The arguments for `jax.distributed.initialize`, or None for a job of one process.

    JAX is always told which kind of cluster this is, since its own search asks cloud metadata servers.
    """
    if cluster != Cluster():
        coordinator, processes, process_id = cluster
        if coordinator is None or processes is None or process_id is None:
            raise UserError("Give --coordinator, --num-processes and --process-id together.")
        host, _, port = coordinator.rpartition(":")
        if not host or not port.isdigit():
            raise UserError(f"--coordinator must be HOST:PORT, not {coordinator!r}.")
        if not 0 <= process_id < processes:
            raise UserError(f"--process-id must be from 0 to {processes - 1}, not {process_id}.")
        loopback = host in ("localhost", "[::1]") or host.startswith("127.")
        return {
            "coordinator_address": coordinator,
            "coordinator_bind_address": coordinator if loopback else None,
            "num_processes": processes,
            "process_id": process_id,
            "cluster_detection_method": "deactivate",
        }
    if "COMPOZOO_SINGLE_HOST" in environment:
        return None
    # Only tasks started by srun have a step. A batch script runs once, whatever it has reserved.
    if int(environment.get("SLURM_STEP_NUM_TASKS", 1)) > 1:
        return {"cluster_detection_method": "slurm"}
    if "TPU_WORKER_HOSTNAMES" in environment:
        return {"cluster_detection_method": "gketpu"} if "," in environment["TPU_WORKER_HOSTNAMES"] else None
    return {"cluster_detection_method": "gcetpu"} if _has_tpu() else None


def join(cluster: Cluster = Cluster()) -> None:  # noqa: B008
    """Connect to the job's other processes, if it has any. Call it before JAX touches a device."""
    import jax
    from jax.experimental import multihost_utils

    arguments = join_arguments(cluster, os.environ)
    if arguments is not None and not jax.distributed.is_initialized():
        # The training loop handles SIGTERM itself.
        jax.config.update("jax_enable_preemption_service", False)
        jax.distributed.initialize(**arguments)
        with silenced(1):  # on the CPU, Gloo announces its first connection on standard output
            multihost_utils.sync_global_devices("joined")
