"""A worker with one tool, which logs each time that it runs."""

import asyncio
import sys
from pathlib import Path

from temporalio import activity
from temporalio.worker import Worker

import scenecall
from benchmarks import stage
from scenecall.project import Project


@activity.defn
async def read_page(number: int) -> str:
    """Return the text of a page."""
    with Path(sys.argv[1]).with_name("tool.log").open("a") as log:
        print(number, activity.info().attempt, file=log)
    return f"page {number}: " + f"Some findings of page {number}. " * 50


async def main():
    project = Project.load(sys.argv[1])
    served = {"activities": [read_page], "plugins": [scenecall.ScenecallPlugin(project)]}
    await stage.serve(Worker(await stage.connect(), task_queue=project.config.task_queue, **served))


if __name__ == "__main__":
    asyncio.run(main())
