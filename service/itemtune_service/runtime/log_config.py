"""The logging configuration of all of the service's processes."""

import json
import logging
from datetime import UTC, datetime

from itemtune_service.settings import Settings


class JsonFormatter(logging.Formatter):
    """Formats each record as one line of JSON."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def configure_logging(settings: Settings) -> None:
    """Log to standard error with the format and level of `settings`. Libraries log warnings."""
    handler = logging.StreamHandler()
    text_formatter = logging.Formatter("%(asctime)s %(levelname)s %(message)s")
    handler.setFormatter(JsonFormatter() if settings.log_format == "json" else text_formatter)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("itemtune_service").setLevel(settings.log_level.upper())
    logging.getLogger("itemtune").setLevel(settings.log_level.upper())
