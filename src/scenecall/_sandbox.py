"""Import this package once, even from inside Temporal's workflow sandbox."""

import contextlib
import sys


def outside_sandbox() -> contextlib.AbstractContextManager[None]:
    """Return a context in which imports bypass the workflow sandbox.

    The sandbox would make its own copy of an error class, which `except` would not match.
    """
    if type(sys.modules) is dict:  # The sandbox puts a class of its own there.
        return contextlib.nullcontext()
    from temporalio import workflow

    return workflow.unsafe.imports_passed_through()
