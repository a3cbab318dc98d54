from temporalio import workflow

from scenecall import SceneError, flows


@workflow.defn
class CallElsewhere:
    @workflow.run
    async def run(self, task_queue: str) -> str:
        try:
            return (await flows.call("ask", {"text": "flow"}, task_queue=task_queue)).text
        except SceneError as error:
            return type(error).__name__
