"""Conversions to microseconds since the Unix epoch, the unit in which times are stored."""

from datetime import UTC, datetime, timedelta

MICROSECONDS_PER_UNIT = {
    "ns": 1e-3,
    "us": 1,
    "ms": 1e3,
    "s": 1e6,
    "m": 6e7,
    "h": 3.6e9,
    "d": 8.64e10,
}
MIN_TIMESTAMP = -62_135_596_800_000_000  # the start of the year 1
MAX_TIMESTAMP = 253_402_300_799_000_000  # the end of the year 9999

_UNIX_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)


def parse_iso_timestamp(text: str) -> int:
    """Return the timestamp of `text`, an ISO date or time that is UTC unless it has an offset."""
    return convert_to_timestamp(datetime.fromisoformat(text))


def convert_to_timestamp(time: datetime) -> int:
    return (time.replace(tzinfo=time.tzinfo or UTC) - _UNIX_EPOCH) // _MICROSECOND


def convert_to_datetime(timestamp: int) -> datetime:
    """Return `timestamp` as a UTC datetime, clamped to the range that a datetime can represent."""
    clamped_timestamp = min(max(timestamp, MIN_TIMESTAMP), MAX_TIMESTAMP)
    return _UNIX_EPOCH + clamped_timestamp * _MICROSECOND


def format_timestamp(timestamp: int) -> str:
    """Invert `parse_iso_timestamp`. Midnight is written as a date."""
    return (
        convert_to_datetime(timestamp).isoformat().replace("+00:00", "Z").removesuffix("T00:00:00Z")
    )
