"""LiteLLM's Router. Not durable."""

import os

from benchmarks.sides import sdk


def caller(budget=None):
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # Or importing it fetches prices.
    os.environ["LITELLM_LOG"] = "ERROR"
    import litellm

    model = {
        "model": "openai/flat",
        "api_base": os.environ["BENCHMARK_PROVIDER"],
        "api_key": "none",
    }
    model |= {"input_cost_per_token": 2e-6, "output_cost_per_token": 8e-6}
    caps = budget and {"openai": {"budget_limit": budget, "time_period": "1d"}}
    models = [{"model_name": "flat", "litellm_params": model}]
    router = litellm.Router(model_list=models, provider_budget_config=caps, num_retries=0)

    async def call(text):
        return (await router.acompletion(**sdk.request(text))).choices[0].message.content

    return call
