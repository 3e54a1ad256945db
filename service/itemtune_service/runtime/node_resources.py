"""The cores and the memory that a Ray node offers. These functions need Ray's environment."""

import os

TASK_MEMORY_FRACTION = 0.8
"""The fraction of a shared host's memory for tasks, as opposed to Ray and the service."""


def count_available_cores() -> int:
    """Return the cores within the CPU quota and also the affinity mask, which Ray ignores."""
    from ray._private.utils import get_num_cpus

    quota = get_num_cpus(override_docker_cpu_warning=True)
    return max(1, min(int(quota), len(os.sched_getaffinity(0))))


def compute_worker_memory(cores: int, workers_per_host: int) -> int:
    """Return the bytes that a worker with `cores` offers on a host with other workers.

    Its fraction of the host's cores also limits it, so that replicas beyond `workers_per_host`
    do not overcommit the memory unless they overcommit the cores.
    """
    from ray._common.utils import get_system_memory

    host_memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    host_fraction = min(1 / workers_per_host, cores / count_available_cores())
    container_limit = get_system_memory()
    return int(TASK_MEMORY_FRACTION * min(host_fraction * host_memory, container_limit))
