"""The assistant as a step of a flow: one question, and a person approves each refund.

scenecall.yaml declares it as a session, which takes any number of messages.
"""

from datetime import timedelta

from temporalio import workflow

from scenecall import flows

with workflow.unsafe.imports_passed_through():
    from activities.orders import find_order, refund_order


@workflow.defn
class Assistant:
    @workflow.run
    async def run(self, question: str) -> str:
        answer = await flows.agent(
            "assistant",
            {"question": question},
            tools=[find_order, flows.Tool(refund_order, approval=True)],
            id=f"{workflow.info().workflow_id}-agent",
            max_steps=10,
            approval_timeout=timedelta(hours=4),
            flow_budget=1,
        )
        return answer.text
