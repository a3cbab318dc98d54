from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ChildWorkflowError


@workflow.defn
class ParentFlow:
    @workflow.run
    async def run(self) -> str:
        request = {"scene": "ask", "input": {"text": "hi"}}
        try:
            await workflow.execute_child_workflow(
                "SceneCall", request, retry_policy=RetryPolicy(maximum_attempts=3)
            )
        except ChildWorkflowError as error:
            return error.cause.type
        return "answered"
