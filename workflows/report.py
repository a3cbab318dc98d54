"""A report: an outline, its sections in parallel, and a review."""

import asyncio
from dataclasses import dataclass

from temporalio import workflow

from scenecall import flows

BUDGET = 2


@dataclass
class FinishedReport:
    text: str
    concerns: list[str]
    cost: str


@workflow.defn
class Report:
    @workflow.run
    async def run(self, topic: str) -> FinishedReport:
        outline = await flows.call("report_outline", {"topic": topic}, flow_budget=BUDGET)
        headings = outline.output["headings"]
        sections = await asyncio.gather(
            *(flows.call("report_section", {"topic": topic, "heading": h}) for h in headings)
        )
        text = "\n\n".join(f"## {h}\n\n{s.text}" for h, s in zip(headings, sections, strict=True))
        review = await flows.call("report_review", {"report": text})
        return FinishedReport(text, review.output["concerns"], f"{await flows.spent():f}")
