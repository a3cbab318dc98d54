import argparse
import asyncio
import resource
import sys
import tempfile
from pathlib import Path

from temporalio.runtime import Runtime, TelemetryConfig

from tests.chaos import upgrade
from tests.chaos.config import MODES
from tests.chaos.run import Options, run
from tests.chaos.worker import SABOTAGE
from tests.processes import fork_server

OPEN_FILES = 8192

parser = argparse.ArgumentParser(prog="make chaos ARGS=…")
parser.add_argument("--calls", type=int, default=Options.calls, help="at least so many")
parser.add_argument("--seed", type=int, default=Options.seed)
parser.add_argument("--rate", type=float, default=Options.rate, help="the most calls a second")
parser.add_argument("--in-flight", type=int, default=Options.in_flight, help="callers at once")
parser.add_argument("--attempt-mode", choices=[*MODES, "both"], default="both")
parser.add_argument("--old-checkout", type=Path, help="of release 0.1.0, if git does not have it")
parser.add_argument("--no-upgrade", action="store_true", help="do not begin on release 0.1.0")
parser.add_argument("--without", choices=SABOTAGE, help="remove a safeguard, to see the judge fail")
given = parser.parse_args()

soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(OPEN_FILES, hard)), hard))
# Each restart of the server would print hundreds of warnings.
Runtime.set_default(Runtime(telemetry=TelemetryConfig(logging=None)))

with tempfile.TemporaryDirectory(prefix="scenecall-0.1.0-") as scratch:
    options = Options(
        calls=given.calls,
        seed=given.seed,
        rate=given.rate,
        in_flight=given.in_flight,
        modes=MODES if given.attempt_mode == "both" else (given.attempt_mode,),
        old_source=None if given.no_upgrade else upgrade.old_source(given.old_checkout, scratch),
        without=given.without,
    )
    with fork_server():  # A new worker then takes little processor time from the others.
        verdict = asyncio.run(run(options))
        print("The provider is simulated. Temporal, PostgreSQL and the workers are real.")
        print(f"\n{verdict}", flush=True)
sys.exit(bool(verdict.failed))
