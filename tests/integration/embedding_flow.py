"""A flow that embeds, as a user would write it."""

from temporalio import workflow

from scenecall import AnswerTooLarge, flows


@workflow.defn
class Index:
    @workflow.run
    async def run(self, count: int, dimensions: int) -> dict:
        result = await flows.embed(
            "vectors", [f"t{n}" for n in range(count)], dimensions=dimensions
        )
        try:
            return {"last": result.vectors[-1], "spent": await flows.spent() == result.cost}
        except AnswerTooLarge:
            return {"call_ids": result.call_ids}
