"""Run sides in turns, so that whatever else the machine does falls on them all alike."""

import asyncio
import statistics
import time


async def in_turns(sides, measure, rounds):
    """Each side's figure in each round, after a round to warm up."""
    figures = {name: [] for name in sides}
    for number in range(rounds + 1):
        order = list(sides) if number % 2 else list(reversed(sides))
        for name in order:
            figure = await measure(sides[name])
            figures[name] += [figure] if number else []
    return figures


def report(figures, base, unit):
    """The median of each round's ratio to the base, and the range of those ratios."""
    for name, values in figures.items():
        report_one(name, values, figures[base], unit)


def report_one(name, values, of_bases, unit):
    ratios = [value / of_base for value, of_base in zip(values, of_bases, strict=True)]
    spread = f"({min(ratios):.2f} to {max(ratios):.2f})"
    absolute = f"{statistics.median(values):.1f} {unit}"
    print(f"{name:<34} {statistics.median(ratios):5.2f}x  {spread:<16} {absolute}", flush=True)


async def median_ms(call, times=10):
    samples = []
    for _ in range(times):
        began = time.perf_counter()
        await call("hello")
        samples.append(1000 * (time.perf_counter() - began))
    return statistics.median(samples)


async def per_second(call, times=160, callers=32):
    left = iter(range(times))

    async def caller():
        for _ in left:
            await call("hello")

    began = time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(callers)))
    return times / (time.perf_counter() - began)
