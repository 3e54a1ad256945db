"""The limit on each user's request rate."""

from time import monotonic

_WINDOW_SECONDS = 60


class RateLimiter:
    """A token bucket for each user, whose capacity is one minute's requests."""

    def __init__(self, requests_per_minute: int) -> None:
        self.requests_per_minute = requests_per_minute
        # The time at which each user's bucket will be full again.
        self._refill_times: dict[str, float] = {}

    def try_acquire(self, user_name: str) -> float:
        """Take a token and return 0, or return the seconds until one is available."""
        now = monotonic()
        refill_seconds = max(0, self._refill_times.get(user_name, now) - now)
        refill_seconds += _WINDOW_SECONDS / self.requests_per_minute
        if refill_seconds > _WINDOW_SECONDS:
            return refill_seconds - _WINDOW_SECONDS
        self._refill_times[user_name] = now + refill_seconds
        return 0
