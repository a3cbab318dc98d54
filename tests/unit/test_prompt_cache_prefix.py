"""No template in prompts/ may have a system section that moves, and the validator can tell."""

from pathlib import Path

import pytest

from scenecall import PromptRegistry
from scenecall.prompts.model import Source
from scenecall.prompts.plain import compile_plain
from scenecall.prompts.prefix import VOLATILE_NAME_PARTS

REGISTRY = PromptRegistry(Path(__file__).parents[2] / "prompts")


def findings(system, user="{text}"):
    text = f"[system]\n{system}\n[user]\n{user}"
    return compile_plain(Source("p", "v1", "p/v1.txt", text)).findings


def test_every_template_loads():
    assert REGISTRY.errors == [] and REGISTRY.prompts


@pytest.mark.parametrize("prompt", REGISTRY.prompts, ids=lambda p: f"{p.id}-{p.version}")
def test_every_template_has_a_constant_prefix(prompt):
    assert [str(finding) for finding in prompt.findings] == []


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("date", "2026-12-25"),
        ("date", "2026/1/5"),
        ("date", "2026-12"),
        ("date", "20261225"),
        ("date", "December 25, 2026"),
        ("date", "2026年12月"),
        ("date", "2026 年 12 月 25 日"),
        ("date", "二〇二六年十二月"),
        ("date", "12月25日"),
        ("date", "２０２６－１２－２５"),
        ("date", "２０２６年１２月"),
        ("clock time", "09:30"),
        ("clock time", "23:59:59"),
        ("clock time", "１４：３０"),
        ("clock time", "下午3点"),
        ("clock time", "9点30分"),
        ("timestamp", "2026-12-25T09:30:00Z"),
        ("timestamp", "1798185600"),
        ("timestamp", "1798185600123"),
        ("UUID", "123e4567-e89b-12d3-a456-426614174000"),
        ("UUID", "123E4567-E89B-12D3-A456-426614174000"),
        ("long hex string", "9f86d081884c7d65"),
        ("long hex string", "d41d8cd98f00b204e9800998ecf8427e"),
        ("placeholder", "{style}"),
        ("placeholder", "{语气}"),
    ],
)
@pytest.mark.parametrize("around", ["Note {} here.", "请注意{}这一项。"])
def test_volatile_text_is_found(kind, text, around):
    (finding,) = findings("First line.\n" + around.format(text))

    assert (finding.file, finding.line, finding.kind, finding.text) == ("p/v1.txt", 3, kind, text)
    assert "user message" in finding.fix


@pytest.mark.parametrize("text", ["Reply by 14:30 with a long answer", "请在14:30前给出比例"])
def test_a_time_is_still_a_time_beside_a_word_for_ratios(text):
    assert [finding.text for finding in findings(text)] == ["14:30"]


@pytest.mark.parametrize("part", VOLATILE_NAME_PARTS)
def test_a_placeholder_with_a_telling_name_is_called_volatile(part):
    (finding,) = findings(f"你好{{my_{part.upper()}_x}}。")

    assert finding.kind == "volatile placeholder"


@pytest.mark.parametrize(
    "text",
    [
        "Write 3 to 5 sentences, at most 1,000 words, for 2026 readers.",
        "Use a 16:9 or 4:3 image, at 1920x1080, or a 16:10 one.",
        "Dilute at a ratio of 1:20. 水粉比例为2:15。",
        "The clip lasts 2:30. 视频时长3:45。",
        "Wait 30 minutes, 24 hours or 3 months. 保修12个月，3年内有效，每天8小时。",
        "Give 3 points. 请列出3点建议，第2点整理成表。",
        "Pi is 3.14159265358979; version 1.2.3; ISO 8601; 100000000 users.",
        "Call 400-123-4567 or 13800138000. Pages 10-12. Score 1000-2000.",
        "The color #ff00aa, and the word deadbeef.",
        "Dates look like YYYY-MM-DD and times like HH:MM.",
        'Reply like {"name": "x", "items": [{"id": 1}], "empty": {}} and keep {{braces}}.',
    ],
)
def test_ordinary_numbers_ratios_and_durations_are_left_alone(text):
    assert findings(text) == ()


def test_the_user_section_may_hold_anything():
    assert findings("Be brief.", "It is 2026-12-25 09:30, {user_name}.") == ()
