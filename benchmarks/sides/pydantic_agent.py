"""Pydantic AI with its Temporal capability, at its defaults. The agent is built only once."""

import functools
import os

from pydantic_ai import Agent
from pydantic_ai.durable_exec.temporal import TemporalDurability
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from benchmarks.sides import sdk
from benchmarks.stage import MAX_TOKENS, SYSTEM


@functools.cache
def agent():
    provider = OpenAIProvider(openai_client=sdk.client(os.environ["BENCHMARK_PROVIDER"]))
    return Agent(
        OpenAIChatModel("flat", provider=provider),
        name="ask",
        instructions=SYSTEM,
        model_settings={"max_tokens": MAX_TOKENS},
        capabilities=[TemporalDurability()],
    )
