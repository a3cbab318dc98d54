"""How long a compiled prompt takes to render, in each format."""

import timeit
from pathlib import Path

from benchmarks.turns import in_turns, report
from scenecall import PromptRegistry

RENDERS = 500
INPUT = {"text": "今天的会议改到线上。" * 50, "glossary": ["Temporal", "DeepSeek", "GLM"]}


async def measure():
    """rendering a prompt; the Dotprompt one has a schema, a partial and a loop"""
    registry = PromptRegistry(Path(__file__).parents[1] / "prompts")

    async def microseconds(prompt):
        return timeit.timeit(lambda: prompt.render(INPUT), number=RENDERS) / RENDERS * 1e6

    prompts = {"plain": registry.get("summarize"), "Dotprompt": registry.get("translate")}
    report(await in_turns(prompts, microseconds, rounds=9), "plain", "µs")
