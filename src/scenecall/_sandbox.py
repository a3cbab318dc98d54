"""Import this package once, even from inside Temporal's workflow sandbox."""

import contextlib
import sys


def outside_sandbox() -> contextlib.AbstractContextManager[None]:
    """Pass imports through the sandbox, whose own copy of an error class `except` would miss."""
    if type(sys.modules) is dict:  # The sandbox puts a class of its own there.
        return contextlib.nullcontext()
    from temporalio import workflow

    return workflow.unsafe.imports_passed_through()
