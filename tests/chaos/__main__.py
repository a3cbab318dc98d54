import argparse
import asyncio
import sys

from temporalio.runtime import Runtime, TelemetryConfig

from tests.chaos.run import run
from tests.chaos.worker import SABOTAGE

parser = argparse.ArgumentParser(prog="make chaos ARGS=…")
parser.add_argument("--calls", type=int, default=2000)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--without", choices=SABOTAGE, help="remove a safeguard, to see the judge fail")
options = parser.parse_args()

# Each restart of the server would print hundreds of warnings.
Runtime.set_default(Runtime(telemetry=TelemetryConfig(logging=None)))
verdict = asyncio.run(run(options.calls, options.seed, options.without))
print("The provider is simulated. Temporal, PostgreSQL and the workers are real.")
print(f"\n{verdict}")
sys.exit(bool(verdict.failed))
