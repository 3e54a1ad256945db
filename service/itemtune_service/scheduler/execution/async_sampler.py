"""A sampler that never blocks the scheduler's loop."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from itemtune_service.budget.remaining import RemainingBudget
from itemtune_service.search.samplers.base import Sampler, TrialRecord
from itemtune_workers.messages import TrialSpec

_executor = ThreadPoolExecutor(4, thread_name_prefix="sampler")


class Proposal(NamedTuple):
    trials: list[TrialSpec]
    cpu_seconds: float
    """The time that the sampler took to choose them."""


class AsyncSampler:
    """Asks only when a core is free, never ahead, so that one core gives one order of events.

    Args:
        sampler: The sampler. A slow one is asked on a thread.
        on_ready: Called from that thread when a proposal is ready.
    """

    def __init__(self, sampler: Sampler, on_ready: Callable[[], None]) -> None:
        self.sampler = sampler
        self.is_exhausted = False
        """Whether the last proposal was empty, and no result has arrived since."""
        self._on_ready = on_ready
        self._untold_records: list[TrialRecord] = []
        self._pending_proposal: Future[Proposal] | None = None

    @property
    def is_busy(self) -> bool:
        return self._pending_proposal is not None and not self._pending_proposal.done()

    def tell_result(self, record: TrialRecord) -> None:
        self._untold_records.append(record)
        self.is_exhausted = False

    def poll_proposal(self, get_budget: Callable[[], RemainingBudget]) -> Proposal | None:
        """Return the next proposal, or None while the sampler is working on it."""
        if self._pending_proposal is None:
            records, self._untold_records = self._untold_records, []
            if not self.sampler.is_slow:
                return self._accept_proposal(self._ask_sampler(records, get_budget()))
            self._pending_proposal = _executor.submit(self._ask_sampler, records, get_budget())
            self._pending_proposal.add_done_callback(lambda _: self._on_ready())
        if not self._pending_proposal.done():
            return None
        future, self._pending_proposal = self._pending_proposal, None
        return self._accept_proposal(future.result())

    def _ask_sampler(self, records: list[TrialRecord], budget: RemainingBudget) -> Proposal:
        start_seconds = time.thread_time()
        for record in records:
            self.sampler.tell_result(record)
        trials = self.sampler.ask_trials(budget) if budget.trial_count > 0 else []
        return Proposal(trials, time.thread_time() - start_seconds)

    def _accept_proposal(self, proposal: Proposal) -> Proposal:
        self.is_exhausted = not proposal.trials and not self._untold_records
        return proposal
