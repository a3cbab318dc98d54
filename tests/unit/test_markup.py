import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenecall.content.markup import AnswerStream, Markup
from scenecall.content.outputs import find_output
from scenecall.errors import InvalidOutput

BAR = "\N{FULLWIDTH VERTICAL LINE}"


def markup(asked="hi", has_tools=True):
    return Markup([{"role": "user", "content": asked}], has_tools)


def streamed(pieces, **request):
    passed = []
    stream = AnswerStream(markup(**request), passed.append)
    for piece in pieces:
        stream.add(piece)
    return "".join(passed)


@pytest.mark.parametrize(
    ("content", "answer", "reasoning"),
    [
        ("<think>想一想</think>\n\n您好！", "您好！", "想一想"),
        ("\n<THINK>\na\n</THINK>b", "b", "a"),
        ("<think>a</think> <think>b</think>c", "c", "a\nb"),
        ("<think>\n\n</think>\n\nb", "b", ""),
        ("\ufeff\u3000<think>a</think>b", "b", "a"),
        ("<thinking>a</thinking>b", "b", "a"),
        ("<|channel|>analysis<|message|>a<|channel|>final<|message|>b", "b", "a"),
        ("◁think▷a◁/think▷b", "b", "a"),
        ("[THINK]a[/THINK]b", "b", "a"),
        ('<think>it may be {"n": 1}', "", 'it may be {"n": 1}'),
        ("<think>a</think>It ends at </think>.", "It ends at </think>.", "a"),
        ("<think>I could write <tool_call></think>b", "b", "I could write <tool_call>"),
    ],
)
def test_reasoning_is_parted_from_the_answer_and_never_streamed(content, answer, reasoning):
    parts = markup().separate(content)

    assert (parts.answer, parts.reasoning, parts.has_tool_markup) == (answer, reasoning, False)
    assert streamed(content) == streamed([content]) == answer


@pytest.mark.parametrize("draft", ['Maybe {"n": 1}.\n', '{"n": 1}', "想一想", 'I will say "hi"'])
def test_a_chat_template_may_have_opened_the_reasoning(draft):
    parts = markup().separate(f"{draft}</think>您好")

    assert (parts.answer, parts.reasoning) == ("您好", draft.strip())


@pytest.mark.parametrize(
    ("asked", "content"),
    [
        ("hi", "  indented"),
        ("hi", "Models write <think>like this</think> at first."),
        ("hi", "It ends at `</think>`, as a rule."),
        ("hi", "The tag </think> ends it."),
        ("hi", '{"note": "ends at\\n</think>"}'),
        ("hi", "Like so:\n```\n</think>\n```"),
        ("hi", "Qwen writes `<tool_call>` first."),
        ("Reason in <thinking> tags first.", "<thinking>a</thinking>b"),
        ("hi", "以 **</think>** 结束"),
        ("Use reasoning and answer XML tags.", "<reasoning>a</reasoning><answer>b</answer>"),
        ("先在thought标签里分析", "<thought>a</thought>b"),
        ("What is <think>?", "<think> opens the reasoning."),
        ("What is <tool_call>?", "<tool_call> opens a call."),
    ],
)
def test_text_about_markup_stays_whole(asked, content):
    parts = markup(asked).separate(content)

    assert (parts.answer, parts.has_tool_markup) == (content, False)


@pytest.mark.parametrize(
    "call",
    [
        f"<{BAR}DSML{BAR}tool_calls>",
        f"<{BAR}{BAR}DSML{BAR}{BAR}invoke>",
        "<|DSML|tool_calls>",
        "<‖DSML‖tool_calls>",
        f"<{BAR}tool▁calls▁begin{BAR}>",
        "<|tool_calls_section_begin|>",
        '<tool_call>{"name": "t"}</tool_call>',
        "[TOOL_CALLS]t{}",
    ],
)
def test_a_tool_call_in_the_text_is_noticed_only_where_tools_were_offered(call):
    content = f"Let me look.{call}"

    assert markup().separate(content).has_tool_markup
    assert streamed(content) == "Let me look."
    assert markup(has_tools=False).separate(content).answer == content


def test_a_tag_in_the_prompts_example_stays_but_not_one_in_an_earlier_answer():
    example = {"role": "assistant", "content": "<thought>a</thought>b"}

    assert not Markup([example], False).separate(example["content"]).reasoning
    assert Markup([example | {"provider": "p"}], False).separate(example["content"]).reasoning


def test_a_quote_that_has_closed_does_not_hide_a_tool_call():
    assert markup().separate('I will look up "A1"<tool_call>{}').has_tool_markup


DRAFT, FINAL = '```json\n{"n": 1}\n```', '{"n": 2}'


@pytest.mark.parametrize(
    "answer",
    [
        f"<thinking>{DRAFT}</thinking>{FINAL}",
        f"Sure. <think>{DRAFT}</think>```json\n{FINAL}\n```",
        f"{FINAL}\n<think>{DRAFT}</think>",
        f"{DRAFT} so </think> {FINAL}",
        f"{DRAFT}</seed:think>{FINAL}",
        f"The <think> tag aside: {FINAL}",
        f"{FINAL} has no `</think>` in it.",
    ],
)
def test_json_in_reasoning_that_stays_in_the_text_is_not_the_output(answer):
    output = find_output(answer, "{}")

    assert answer[output.start : output.end] == FINAL


@pytest.mark.parametrize("answer", [f"<think>{DRAFT}", f"<thought>{DRAFT}</thought>I cannot."])
def test_a_draft_alone_is_no_output(answer):
    with pytest.raises(InvalidOutput):
        find_output(answer, "{}")
    with pytest.raises(InvalidOutput):
        find_output(answer, '{"type": "string"}')


def test_the_output_itself_may_hold_a_tag():
    assert find_output('Here: {"a": "<think>b</think>", "c": "d</think>"}', "{}").start == 6


def test_leading_white_space_is_not_searched_again_for_each_piece(monkeypatch):
    monkeypatch.setattr(Markup, "opening_tag", lambda *_: pytest.fail("it was searched"))

    assert streamed([" ", "\n", "\u200b"]) == ""


PIECES = st.sampled_from(["<think>", "<thinking>", "</thinking>", "<", "th", " ", "\n", "`", "好"])


@given(st.lists(PIECES | st.just("<tool_call>"), max_size=8).map("".join), st.integers(1, 9))
def test_what_is_streamed_starts_the_answer_however_it_is_cut(content, size):
    pieces = [content[at : at + size] for at in range(0, len(content), size)]

    assert markup().separate(content).answer.startswith(streamed(pieces))
