"""What is left in the providers' accounts, for `status` and `doctor`."""

import asyncio
import contextlib

from scenecall.operations.checks import Check
from scenecall.project.config import Config
from scenecall.providers.balance import Balance, read_balances
from scenecall.simulator.provider import Simulator

NONE_TO_ASK = "No provider in the config tells its balance. Kind `deepseek` does."


async def all_balances(config: Config, simulated: bool = False) -> list[Balance]:
    """Ask each provider that tells its balance, once for each of its keys."""
    asked = {name: p for name, p in config.providers.items() if p.profile.balance_path}
    with contextlib.ExitStack() as stack:
        if simulated:
            simulator = stack.enter_context(Simulator())
            asked = {name: p.without_key(simulator.url(p.kind)) for name, p in asked.items()}
        replies = (read_balances(name, p, config.currency) for name, p in asked.items())
        return [
            balance for of_provider in await asyncio.gather(*replies) for balance in of_provider
        ]


async def balance_checks(config: Config, simulated: bool) -> list[Check]:
    checks = [_check(found, config.currency) for found in await all_balances(config, simulated)]
    if checks and simulated:
        checks.append(Check("balance", "warning", "That is the simulator's, not your account's."))
    return checks or [Check("balance", "warning", NONE_TO_ASK)]


def _check(balance: Balance, currency: str) -> Check:
    if not balance.usable:
        return Check("balance", "failed", str(balance))
    if balance.low is None:
        why = f"low_balance is in {currency}, so an alert comes only when the account is empty."
        return Check("balance", "warning", f"{balance}\n{why}")
    return Check("balance", "warning" if balance.low else "ok", str(balance))
