"""Log records about a call carry its id, in their text and as the attribute `call_id`."""

import logging
from collections.abc import MutableMapping
from typing import Any


class _CallLogger(logging.LoggerAdapter[logging.Logger]):
    def process(self, msg: Any, kwargs: MutableMapping[str, Any]) -> tuple[Any, Any]:
        call_id = str((self.extra or {})["call_id"])
        return super().process(f"{call_id.replace('%', '%%')}: {msg}", kwargs)


def call_logger(logger: logging.Logger, call_id: str, **more: Any) -> _CallLogger:
    return _CallLogger(logger, {"call_id": call_id, **more})
