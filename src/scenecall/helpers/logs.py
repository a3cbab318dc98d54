"""Log records, which name their call, and how scenecall's own processes print them."""

import logging
import os
from collections.abc import MutableMapping
from datetime import UTC, datetime
from typing import Any

from scenecall.helpers.text import escape_control_codes, json_text

LOG_FORMAT_VARIABLE = "SCENECALL_LOG_FORMAT"
"""`json` makes commands write their logs as JSON. See docs/production.md#alerts-and-telemetry."""


class _CallLogger(logging.LoggerAdapter[logging.Logger]):
    def process(self, msg: Any, kwargs: MutableMapping[str, Any]) -> tuple[Any, Any]:
        call_id = str((self.extra or {})["call_id"])
        return super().process(f"{call_id.replace('%', '%%')}: {msg}", kwargs)


def call_logger(logger: logging.Logger, call_id: str, **more: Any) -> _CallLogger:
    """Return a logger that adds the call's id to each record, as text and as `call_id`."""
    return _CallLogger(logger, {"call_id": call_id, **more})


class _EscapingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return escape_control_codes(super().format(record))


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC)
        line = {"time": at, "level": record.levelname, "logger": record.name}
        about = {k: v for k, v in vars(record).items() if k in ("call_id", "scene", "route")}
        return escape_control_codes(json_text(line | about | {"message": super().format(record)}))


def log_to_terminal(level: int) -> None:
    """Send logs to standard error, unless the program has set up logging itself."""
    if logging.getLogger().handlers:
        return
    handler = logging.StreamHandler()
    pattern = "%(asctime)s %(levelname)s %(message)s" if level < logging.WARNING else "%(message)s"
    as_json = os.environ.get(LOG_FORMAT_VARIABLE, "").lower() == "json"
    handler.setFormatter(_JsonFormatter() if as_json else _EscapingFormatter(pattern))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("scenecall").setLevel(level)
