"""LiteLLM's Router. Not durable."""

import os

from benchmarks.sides import sdk


def caller(budget=None):
    caps = budget and {"openai": {"budget_limit": budget, "time_period": "1d"}}
    return _caller(os.environ["BENCHMARK_PROVIDER"], provider_budget_config=caps, num_retries=0)


def caller_with_retries(url, slots=None):
    """At the Router's own defaults, but for a limit on requests at once if `slots` is given."""
    return _caller(url, default_max_parallel_requests=slots)


def _caller(url, **settings):
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # Or importing it fetches prices.
    os.environ["LITELLM_LOG"] = "ERROR"
    import litellm

    litellm.suppress_debug_info = True  # Or it prints advice for each failure.
    model = {"model": "openai/flat", "api_base": url, "api_key": "none"}
    model |= {"input_cost_per_token": 2e-6, "output_cost_per_token": 8e-6}
    models = [{"model_name": "flat", "litellm_params": model}]
    router = litellm.Router(model_list=models, **settings)

    async def call(text):
        return (await router.acompletion(**sdk.request(text))).choices[0].message.content

    return call
