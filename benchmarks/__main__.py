import argparse
import asyncio
import importlib.metadata
import os
import platform

from benchmarks import (
    actions,
    behaviour,
    calls,
    capacity,
    large_ledger,
    overhead,
    overload,
    postgres,
    recovery,
    render,
    session,
    waiters,
    weather,
)

PARTS = {
    "latency": calls.latency,
    "overhead": overhead.measure,
    "throughput": calls.throughput,
    "in-process": calls.in_process,
    "first-token": calls.first_token,
    "in-flight": capacity.in_flight,
    "memory": capacity.memory,
    "waiters": waiters.measure,
    "overload": overload.measure,
    "large-ledger": large_ledger.measure,
    "postgres": postgres.measure,
    "behaviour": behaviour.measure,
    "recovery": recovery.measure,
    "actions": actions.measure,
    "weather": weather.measure,
    "session": session.measure,
    "render": render.measure,
}
PACKAGES = ("scenecall", "temporalio", "openai", "pydantic-ai-slim", "litellm")

parser = argparse.ArgumentParser(prog="make bench ARGS=…")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"default: {' '.join(PARTS)}")
chosen = parser.parse_args().parts or list(PARTS)
if unknown := set(chosen) - PARTS.keys():
    parser.error(f"there is no part {min(unknown)}")

print(f"The provider is simulated. {os.cpu_count()} cores, Python {platform.python_version()},")
print(", ".join(f"{name} {importlib.metadata.version(name)}" for name in PACKAGES))
for name in chosen:
    print(f"\n== {name}: {PARTS[name].__doc__}", flush=True)
    asyncio.run(PARTS[name]())
