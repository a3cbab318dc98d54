"""What the OpenAI-compatible routes answer. The routes write their own JSON, to these shapes."""

from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel, Field

from scenecall.server.problems import ErrorBody, Problem

Json = dict[str, Any]


class Model(BaseModel):
    id: str = Field(description="A scene's name.")
    object: Literal["model"]
    created: int
    owned_by: str


class ModelList(BaseModel):
    object: Literal["list"]
    data: list[Model]


class Accounting(BaseModel):
    call_id: str
    cost: Decimal = Field(description="Of every attempt, including those that failed.")
    currency: str
    provider: str
    model: str
    attempts: int
    filing_number: str | None
    simulated: bool
    shared: bool = Field(description="An equal request bought this answer.")


class AnswerAccounting(Accounting):
    prompt_version: str
    conversation: str = Field(description="Send it with a later call, to go on from this answer.")
    tool_problems: dict[str, str] = Field(description="What is wrong with a tool call, by its id.")


class EmbeddingAccounting(Accounting):
    call_ids: list[str] = Field(description="One for each request that the texts were split into.")


class CalledFunction(BaseModel):
    name: str
    arguments: str


class ChatToolCall(BaseModel):
    index: int | None = Field(None, description="Only in a chunk.")
    id: str
    type: Literal["function"]
    function: CalledFunction
    extra_content: Json | None = Field(None, description="Send it back as it is.")


class ChatMessage(BaseModel):
    role: Literal["assistant"] | None = None
    content: str | None = Field(None, description="For a scene with a schema, this is JSON.")
    tool_calls: list[ChatToolCall] | None = None


class ChatChoice(BaseModel):
    index: int
    message: ChatMessage
    finish_reason: Literal["stop", "length", "tool_calls"]


class ChunkChoice(BaseModel):
    index: int
    delta: ChatMessage
    finish_reason: Literal["stop", "length", "tool_calls"] | None


class ChatUsage(BaseModel):
    """Of the attempt that answered."""

    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    prompt_tokens_details: dict[Literal["cached_tokens"], int]


class ChatCompletion(BaseModel):
    id: str = Field(description="The call's id.")
    object: Literal["chat.completion"]
    created: int
    model: str
    choices: list[ChatChoice]
    usage: ChatUsage | None
    scenecall: AnswerAccounting


class ChatChunk(BaseModel):
    """The data of an event. After the last chunk comes `[DONE]`, which is not JSON."""

    id: str
    object: Literal["chat.completion.chunk"]
    created: int
    model: str
    choices: list[ChunkChoice]
    usage: ChatUsage | None = Field(None, description="Last, if `stream_options` asks for it.")
    scenecall: AnswerAccounting | None = Field(None, description="With the `finish_reason`.")


ChatEvent = ChatChunk | ErrorBody


class OutputText(BaseModel):
    type: Literal["output_text"]
    text: str
    annotations: list[Any]
    logprobs: list[Any]


class OutputMessage(BaseModel):
    type: Literal["message"]
    id: str
    role: Literal["assistant"]
    status: Literal["in_progress", "completed", "incomplete"]
    content: list[OutputText]


class OutputFunctionCall(CalledFunction):
    type: Literal["function_call"]
    id: str
    call_id: str
    status: Literal["in_progress", "completed"]
    extra_content: Json | None = Field(None, description="Send it back as it is.")


class ResponseUsage(BaseModel):
    """Of the attempt that answered."""

    input_tokens: int
    input_tokens_details: dict[Literal["cached_tokens", "cache_write_tokens"], int]
    output_tokens: int
    output_tokens_details: dict[Literal["reasoning_tokens"], int]
    total_tokens: int


class ModelResponse(BaseModel, extra="allow"):
    """It also repeats the request's settings, such as `instructions` and `temperature`."""

    id: str = Field(description="Send it as `previous_response_id`, to go on from this answer.")
    object: Literal["response"]
    created_at: int
    model: str
    status: Literal["in_progress", "completed", "incomplete", "failed"]
    error: dict[Literal["code", "message"], str] | None
    incomplete_details: dict[Literal["reason"], str] | None
    output: list[OutputMessage | OutputFunctionCall]
    usage: ResponseUsage | None
    tools: list[Json]
    tool_choice: str | Json
    parallel_tool_calls: bool
    scenecall: AnswerAccounting | None = Field(None, description="Once it is answered.")


class ResponseStateEvent(BaseModel):
    type: Literal[
        "response.created",
        "response.in_progress",
        "response.completed",
        "response.incomplete",
        "response.failed",
    ]
    sequence_number: int
    response: ModelResponse


class ResponseItemEvent(BaseModel):
    type: Literal["response.output_item.added", "response.output_item.done"]
    sequence_number: int
    output_index: int
    item: OutputMessage | OutputFunctionCall


class ResponseTextEvent(BaseModel):
    type: Literal[
        "response.content_part.added",
        "response.content_part.done",
        "response.output_text.delta",
        "response.output_text.done",
    ]
    sequence_number: int
    item_id: str
    output_index: int
    content_index: int
    part: OutputText | None = None
    delta: str | None = None
    text: str | None = None
    logprobs: list[Any] | None = None


class ResponseArgumentsEvent(BaseModel):
    type: Literal["response.function_call_arguments.delta", "response.function_call_arguments.done"]
    sequence_number: int
    item_id: str
    output_index: int
    delta: str | None = None
    name: str | None = None
    arguments: str | None = None


class ResponseErrorEvent(BaseModel):
    type: Literal["error"]
    sequence_number: int
    code: str | None
    message: str
    param: str | None
    error: Problem


ResponseEvent = (
    ResponseStateEvent
    | ResponseItemEvent
    | ResponseTextEvent
    | ResponseArgumentsEvent
    | ResponseErrorEvent
)


class Embedding(BaseModel):
    object: Literal["embedding"]
    index: int
    embedding: list[float] | str = Field(description="A string if `encoding_format` is base64.")


class EmbeddingList(BaseModel):
    object: Literal["list"]
    model: str
    data: list[Embedding]
    usage: dict[Literal["prompt_tokens", "total_tokens"], int] | None
    scenecall: EmbeddingAccounting
