from temporalio import workflow

from scenecall import flows


@workflow.defn
class Refunder:
    @workflow.run
    async def run(self) -> str:
        refunds = flows.McpTools("shop", only=["orders.refund"], attempts=1)
        clerk = flows.SubAgent("ask", "Makes refunds.", name="clerk", tools=[refunds])
        return (await flows.agent("ask", {"text": "x"}, tools=[clerk])).text
