"""Run the manual's recipes, and then more of each framework. It does not import scenecall.

The recipes come as a JSON list on standard input. What each run gave goes to standard output.
"""

import asyncio
import contextlib
import io
import json
import sys

import agents
import pydantic_ai
from langchain_openai import ChatOpenAI


def run_recipe(code):
    names, printed = {"__name__": "recipe"}, io.StringIO()
    with contextlib.redirect_stdout(printed):
        exec(compile(code, "recipe", "exec"), names)
    return names, printed.getvalue().strip()


def flow(name):
    return {"extra_headers": {"Scenecall-Flow": name}}


async def pydantic_on_responses(recipe):
    agent, model = recipe["agent"], "openai-responses:bot"
    typed = await agent.run("杭州？", model=model, model_settings=flow("pydantic-responses"))
    native = pydantic_ai.Agent(model, output_type=pydantic_ai.NativeOutput(recipe["Forecast"]))
    chat = pydantic_ai.Agent(model, system_prompt="Remember me.", tools=[recipe["weather"]])
    async with chat.run_stream("第一句") as first:
        text = await first.get_output()
    settings = {"openai_previous_response_id": "auto"}
    second = await chat.run("第二句", message_history=first.all_messages(), model_settings=settings)
    return [typed.output.city, (await native.run("杭州？")).output.city, text, second.output]


async def agents_streamed(recipe):
    settings = agents.ModelSettings(**flow("agents-streamed"), parallel_tool_calls=False)
    run = agents.Runner.run_streamed(recipe["agent"].clone(model_settings=settings), "杭州？")
    raw = [event.data async for event in run.stream_events() if event.type == "raw_response_event"]
    deltas = [event.delta for event in raw if event.type == "response.output_text.delta"]
    later = await agents.Runner.run(
        recipe["agent"], [*run.to_input_list(), {"role": "user", "content": "谢谢"}]
    )
    return ["".join(deltas), run.final_output, later.final_output]


async def langchain_otherwise(recipe):
    cities = []
    for options, method in [({}, "function_calling"), ({"use_responses_api": True}, "json_schema")]:
        model = ChatOpenAI(model="bot", **options)
        typed = model.with_structured_output(recipe["Forecast"], method=method)
        cities.append((await typed.ainvoke(recipe["messages"])).city)
    return cities


async def the_rest(pydantic, openai_agents, langchain):
    return {
        "pydantic on responses": await pydantic_on_responses(pydantic),
        "agents streamed": await agents_streamed(openai_agents),
        "langchain otherwise": await langchain_otherwise(langchain),
    }


if __name__ == "__main__":
    asyncio.set_event_loop(loop := asyncio.new_event_loop())  # Their clients stay on one loop.
    recipes, printed = zip(*map(run_recipe, json.load(sys.stdin)), strict=True)
    print(json.dumps({"recipes": printed, **loop.run_until_complete(the_rest(*recipes))}))
