"""Carrying out a table's runs on this machine's cores or devices."""

import logging
import os
import time
from collections.abc import Sequence

from compozoo.devices.workers import Job, Slot, plan_slots, run_jobs
from compozoo.reporting.records import load_record
from compozoo.reporting.tables.tasks import Task
from compozoo.signals import StopRequests

logger = logging.getLogger(__name__)


def slots_for(tasks: Sequence[Task], workers: int | None) -> list[Slot]:
    platform = tasks[0].config().devices.platform
    return plan_slots(len(tasks), "cpu" if os.environ.get("JAX_PLATFORMS") == "cpu" else platform, workers)


def failure_reason(job: Job, otherwise: str) -> str:
    return (job.log.exists() and job.last_error()) or f"{otherwise}; see {job.log}"


def run_locally(tasks: Sequence[Task], workers: int | None = None) -> dict[Task, str]:
    """Finish every task that can be finished, and say why each of the others failed."""
    failures: dict[Task, str] = {}
    while left := {task: job for task in tasks if task not in failures and (job := task.next_job())}:
        free = {job.log: task for task, job in left.items() if not task.busy()}
        if not free:
            _wait_for_one(list(left))
            continue
        slots = slots_for(list(free.values()), workers)
        logger.info(
            "%d of %d runs to do, %d at a time. Each logs beside its folder.",
            len(free),
            len(tasks),
            len(slots),
        )
        for count, (job, code) in enumerate(run_jobs([left[task] for task in free.values()], slots), 1):
            task = free[job.log]
            if task.next_job() != job:
                score = load_record(task.folder / "result.json").exact_match
                logger.info("[%d/%d] %s: exact match %.1f%%", count, len(free), task.folder, 100 * score)
            elif not task.busy():
                failures[task] = failure_reason(job, f"exit code {code}")
                logger.warning("[%d/%d] %s failed: %s", count, len(free), task.folder, failures[task])
    return failures


def _wait_for_one(tasks: Sequence[Task]) -> None:
    logger.info("Waiting for another process, which is training in %s.", tasks[0].folder)
    with StopRequests() as stop:
        while all(task.busy() for task in tasks):
            time.sleep(1)
            if stop.signal:
                raise stop.error("Stopped. Run the same command again to continue.")
