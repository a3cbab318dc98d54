"""An evaluation as JSON, and as JUnit XML."""

import re
from typing import Any
from xml.etree import ElementTree

from scenecall.operations.evaluation.running import Run

_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def as_json(candidate: Run, current: Run | None, currency: str, simulated: bool) -> dict[str, Any]:
    pairs = zip(candidate.results, current.results, strict=True) if current else ()
    return {
        "scene": candidate.scene.name,
        "passed": candidate.passed,
        "recorded": candidate.complete,
        "min_pass_rate": candidate.scene.settings.min_pass_rate,
        "currency": currency,
        "simulated": simulated,
        "regressed": [new.name for new, old in pairs if new.failures and not old.failures],
        "candidate": _run(candidate),
        "current": current and _run(current),
    }


def _run(run: Run) -> dict[str, Any]:
    prompt = run.scene.prompt
    return {
        "version": prompt.version,
        "variant": prompt.variant,
        "prompt_hash": prompt.content_hash,
        "passes": run.passes,
        "pass_rate": run.pass_rate,
        "reasks": sum(result.reasks for result in run.results),
        "cost": run.cost,
        "median_seconds": round(run.median_seconds, 3),
        "cases": [vars(result) for result in run.results],
    }


def as_junit(run: Run) -> str:
    name = f"{run.scene.name}.{run.scene.prompt.version}"
    counts = {"tests": str(len(run.results)), "failures": str(len(run.results) - run.passes)}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", counts, name=name)
    for result in run.results:
        seconds = f"{result.seconds:.3f}"
        case = ElementTree.SubElement(
            suite, "testcase", classname=name, name=result.name, time=seconds
        )
        if result.failures:
            failure = ElementTree.SubElement(case, "failure", message=result.failures[0])
            failure.text = "\n".join([*result.failures, f"Call {result.call_id}"])
    return _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
