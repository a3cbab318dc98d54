"""Import the libraries once, then fork a Python process for each request on a socket.

A new process spends seconds on imports, and the suite starts hundreds. See `tests.processes`.
"""

import atexit
import contextlib
import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import sys
import threading
import traceback
from pathlib import Path

# Nothing here may start a thread or read a test's environment as it is imported.
PRELOADED = (
    *("alembic.command", "alembic.config", "openai.resources.chat"),
    *("anyio._backends._asyncio", "holidays.countries.china"),
    *("httpcore2", "psycopg", "rich.progress", "rich.table", "typer", "uvicorn"),
    *("scenecall.connecting", "scenecall.server.app", "scenecall.testing"),
    "scenecall.worker.running",
)


def preload():
    for name in PRELOADED:
        importlib.import_module(name)
    # A worker's default id is a hash of every module, which the SDK works out once.
    importlib.import_module("temporalio.worker._worker").load_default_build_id()
    # Or each child would copy all this memory the first time that it collects garbage.
    gc.freeze()


def reap(*_):
    """Wait for the children that have ended, so that `time` counts them."""
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def serve(path):
    """Return a connection in each fork. The server itself exits when its input closes."""
    signal.signal(signal.SIGCHLD, reap)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(path)
        listener.listen()
        print("ready", flush=True)
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            connection, _ = listener.accept()
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return connection
            connection.close()
    os._exit(0)


def watch(pid, connection):
    """Report the child's id and then its exit code. Kill it if the test goes away first."""

    def kill_when_abandoned():
        with contextlib.suppress(OSError):
            connection.recv(1)
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)

    try:
        threading.Thread(target=kill_when_abandoned).start()
        connection.send(b"%d" % pid)
        connection.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    finally:
        os._exit(0)


def run(arguments, cwd, env):
    """As `python -m module ...` or `python script.py ...` would."""
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    is_module = arguments[0] == "-m"
    sys.argv = arguments[1:] if is_module else arguments
    first = cwd if is_module else str(Path(sys.argv[0]).resolve().parent)
    sys.path[:1] = [first, *filter(None, env.get("PYTHONPATH", "").split(os.pathsep))]
    if is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")


def exit_code_of(request):
    try:
        run(**request)
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def exit_with(code):
    """As Python does, short of freeing each object, which takes longer than most commands."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


def main():
    preload()
    with serve(sys.argv[1]) as connection:
        request, streams, _, _ = socket.recv_fds(connection, 1 << 20, 3)
        if pid := os.fork():
            watch(pid, connection)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    exit_with(exit_code_of(json.loads(request)))


if __name__ == "__main__":
    main()
