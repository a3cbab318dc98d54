"""The names of workflows, activities and handlers, and the limits that both sides know."""

SCENE_CALL = "SceneCall"
PLAN = "scenecall.plan"
GATE = "scenecall.gate"
ATTEMPT = "scenecall.attempt"
CLOSE = "scenecall.close"
RECORD_REFUSAL = "scenecall.record_refusal"
RECORDED_ANSWER = "scenecall.recorded_answer"
CHILD_STATE = "scenecall.child_state"
FLOW_SPEND = "scenecall.flow_spend"

SCENE_AGENT = "SceneAgent"
PROGRESS = "progress"
DECIDE = "decide"
DECIDE_WITH_ARGUMENTS = "decide_with_arguments"
"""Release 0.1.0 would take this as `decide`, drop the arguments, and run the model's."""
SEND = "send"
CLOSE_AGENT = "close"
TOOL_USE_PREFIX = "scenecall-tool-"
APPROVAL_CHECK_SUFFIX = "-approval"
AGENT_RECORD = "scenecall.agent_record"
AGENT_UNFINISHED = "scenecall.agent_unfinished"
CHECK_ARGUMENTS = "scenecall.check_arguments"
ARGUMENTS_MATCH = "scenecall.arguments_match"
TAGGED_SPEND = "scenecall.tagged_spend"
EARLIER_ATTEMPTS = "scenecall.earlier_attempts"
SUMMARY = "scenecall.summary"
"""The prompt id of a call that summarises an agent's conversation."""
TOOL_CONTEXT_MEMO = "scenecall.tool_context"
MAX_AGENT_DEPTH = 5
MAX_MESSAGE_CHARACTERS = 100_000

SCENE_BATCH = "SceneBatch"
BATCH_PAGE = "scenecall.batch_page"
BATCH_RECORD = "scenecall.batch_record"
STOP = "stop"

SCENE_EMBEDDING = "SceneEmbedding"
SCENE_VECTORS = "SceneVectors"
DIVIDE = "scenecall.divide"
READ_VECTORS = "scenecall.read_vectors"
EMBEDDING = "scenecall.embedding"
"""An embedding call's prompt id, its request's `prompt_hash` and its plan's `output_model`.

Release 0.1.0 drops fields that it does not know, but refuses a prompt or a schema that it lacks.
So it can neither plan nor send such a call as a chat.
"""
MAX_PAGE_BYTES = 1024 * 1024
"""Of vectors in one payload, before base64."""

SCENE_FEEDBACK = "SceneFeedback"
RECORD_FEEDBACK = "scenecall.record_feedback"

TENANT_MEMO = "scenecall.tenant"
"""Says whose a call is, even before the ledger has it."""

DEFAULT_TASK_QUEUE = "scenecall"
SIDE_QUEUE_WAIT_SECONDS = 10
MAX_DEADLINE_SECONDS = 86_400
MAX_PAYLOAD_BYTES = 1_500_000
"""Temporal refuses a payload over 2 MiB; the rest is left for a codec to use."""
