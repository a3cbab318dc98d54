"""The bare `openai` SDK. Not durable."""

import functools
import os

import openai

from benchmarks.stage import MAX_TOKENS, SYSTEM


@functools.cache
def client(url):
    return openai.AsyncOpenAI(base_url=url, api_key="none", max_retries=0)


def request(text):
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": text}]
    return {"model": "flat", "messages": messages, "max_tokens": MAX_TOKENS}


async def call(text):
    completions = client(os.environ["BENCHMARK_PROVIDER"]).chat.completions
    return (await completions.create(**request(text))).choices[0].message.content


def caller_with_retries(url):
    """At the SDK's own defaults."""
    completions = openai.AsyncOpenAI(base_url=url, api_key="none").chat.completions
    return lambda text: completions.create(**request(text))
