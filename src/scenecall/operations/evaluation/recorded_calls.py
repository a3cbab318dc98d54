"""Make a golden case of a call that the ledger has recorded."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scenecall.calls.outcomes import recorded_answer
from scenecall.content.messages import Message
from scenecall.contract.results import build_result
from scenecall.errors import AnswerErased, ConfigError, InvalidInput, UnknownCall
from scenecall.helpers.text import json_text, shorten
from scenecall.ledger import call_requests, conversations, reports
from scenecall.ledger.controls import Operator
from scenecall.ledger.database import Row, Transaction
from scenecall.operations.cells import Shape
from scenecall.operations.evaluation import golden
from scenecall.operations.jsonlines import read_objects
from scenecall.operations.row_files import read_row_file
from scenecall.wire import EMBEDDING

_SENT_BY_CALLERS = ("role", "name", "content", "tool_calls", "tool_call_id")


@dataclass(frozen=True)
class RecordedCall:
    scene: str
    case: dict[str, Any]
    """A line of a golden set, without `expect`."""
    notes: list[str]
    """How the case differs from the call."""
    answered_fields: dict[str, Any]
    """The fields of its answer that a right answer would repeat exactly."""


def read_call(tx: Transaction, call_id: str) -> RecordedCall:
    call = asking = _kept_call(tx, call_id)
    # A call that brings tool results has no input. It is under the prompt of an earlier call.
    while asking.input is None and asking.continues and _starts_with_tool_result(asking):
        asking = _kept_call(tx, asking.continues)
    if asking.input is None:
        raise InvalidInput(f"Call {call_id} was made by release 0.1.0, which kept no input.")
    given = call_requests.CallInput(**asking.input)
    past = conversations.turns(tx, asking.continues, False) if asking.continues else []
    earlier = [*past, *asking.messages[asking.examples :][: given.earlier_messages]]
    case = {"id": asking.call_id, "input": given.values}
    if earlier:
        case["messages"] = list(map(_as_a_caller_sends, earlier))
    others = ", ".join(given.other_options)
    notes = [f"The call also had what a case cannot hold: {others}."] if others else []
    return RecordedCall(call.scene, case, notes, _answered_fields(tx, call))


def record_copy(operator: Operator, call: RecordedCall) -> str:
    """Record that the text has left the ledger, since erasure does not reach the copy."""
    return operator.record(f"copied call {call.case['id']} for the golden set of {call.scene}")


def _kept_call(tx: Transaction, call_id: str) -> Row:
    if (call := reports.find_call(tx, call_id, call_id)) is None:
        raise UnknownCall(f"The ledger has no call '{shorten(call_id, 200)}'.")
    if not call.prompt_hash:
        raise InvalidInput(f"Call {call_id} was refused with {call.error}, so it makes no case.")
    if call.prompt_id == EMBEDDING:
        raise InvalidInput(f"Call {call_id} made embeddings, which have no golden set.")
    if call.erased_at is not None:
        raise AnswerErased(f"The text of call {call_id} was erased, or never stored.")
    return call


def _starts_with_tool_result(call: Row) -> bool:
    roles = (message["role"] for message in call.messages[call.examples :])
    return next((role for role in roles if role != "developer"), None) == "tool"


def _as_a_caller_sends(message: Message) -> dict[str, Any]:
    return {key: value for key, value in message.items() if key in _SENT_BY_CALLERS}


def _answered_fields(tx: Transaction, call: Row) -> dict[str, Any]:
    """Return the answer's numbers, booleans and choices. Free text differs from run to run."""
    answer = recorded_answer(tx, call) if call.output_schema else None
    output = build_result(answer, None).output if answer else None
    if not isinstance(output, dict):
        return {}
    shape = Shape(json.loads(call.output_schema))
    return {
        name: value
        for name, value in output.items()
        if "." not in name and (isinstance(value, int | float) or shape.at(name).choices)
    }


def add_case(directory: Path, scene: str, case: dict[str, Any]) -> Path:
    """Append a case to the scene's golden set, and return the path of the file that has it."""
    golden.check_case(case, "The case")
    path = golden.find_golden(directory, scene)
    if path.suffix.lower() != ".jsonl":  # Rewriting a spreadsheet's file could spoil it.
        path = golden.recorded_cases_path(directory, scene)
    text = read_row_file(path)[0] if path.exists() else ""
    lines = dict(read_objects(path, text))
    for number, line in lines.items():
        if line.get("id") == case["id"]:
            raise ConfigError(f"{path}:{number}: it has call {case['id']} already.")
    if len(lines) >= golden.MAX_CASES:
        raise ConfigError(f"{path}: it has {golden.MAX_CASES:,} cases, which is the limit.")
    start = "\n" if text and not text.endswith("\n") else ""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(f"{start}{json_text(case)}\n")
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}") from None
    return path
