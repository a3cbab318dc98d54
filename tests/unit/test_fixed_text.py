"""Opening hours and declared constants, in a system section."""

import pytest

from tests.unit.test_dotprompt import compiled as dotprompt
from tests.unit.test_dotprompt_prefix import system
from tests.unit.test_plain_prompts import compiled as plain
from tests.unit.test_prompt_cache_prefix import findings

pytestmark = pytest.mark.usefixtures("no_definitions")


@pytest.mark.parametrize(
    "text",
    [
        "客服时间为 9:00-18:00",
        "当前营业时间：０９：００～１８：００",
        "周一至周五 8:30至12:00，13:30 — 17:30；夜班22:00-次日6:00",
        "服务时间是上午9点到下午6点，周末早上10点至晚上8点半",
        "上午9:00-下午6:00，早9:00到晚9:00，9点30分到18点",
        "全天 00:00-23:59，或 09:00:00-18:00:00，0:00-24:00",
        "Support: Mon–Fri 9:00 AM – 5:30 PM, Sat 10am-2pm, Sun 1-4pm.",
        "We answer between 9:00 and 17:00, or from 9 a.m. to 5 p.m., or 8am to noon.",
        "门店每天9:00开门，晚上10点打烊。The shop closes at 6pm.",
    ],
)
def test_opening_hours_pass_in_both_formats(text):
    assert findings(text) == () == system(text).findings


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("现在是 14:30", ["14:30"]),
        ("现在是 14:00-15:00", ["14:00", "15:00"]),
        ("客服时间为 9:00-18:00，当前时间：14:30", ["14:30"]),
        ("We are open. The time is 14:30", ["14:30"]),
        ("营业中，14:32", ["14:32"]),
        ("日志 14:32:07-14:35:10", ["14:32:07", "14:35:10"]),
        ("Sent 09:30:00-08:00", ["09:30:00", "08:00"]),
        ("Run 1 - 14:30", ["14:30"]),
        ("2026-12-25 09:00-18:00", ["2026-12-25 09:00-18:00"]),
        ("2026年12月25日 9:00-18:00", ["2026年12月25日"]),
    ],
)
def test_a_real_time_is_still_refused(text, found):
    assert [finding.text for finding in findings(text)] == found


RULES = "本条款自2024年1月1日起生效。今天是2026-12-25。"


def test_the_line_in_a_plain_refusal_allows_that_constant_alone():
    text = f"[system]\n{RULES}\n[user]\n{{text}}"
    before = plain(text)
    line = before.findings[0].fix.partition("above [system]: ")[2]
    assert line == '# scenecall.system_constants: ["2024年1月1日"]'

    after = plain(f"{line}\n{text}")
    assert [finding.text for finding in after.findings] == ["2026-12-25"]
    assert after.content_hash == before.content_hash


def test_the_line_in_a_dotprompt_refusal_allows_that_constant_in_partials_too():
    line = system("{{> p}}", p=RULES).findings[0].fix.partition("frontmatter: ")[2]
    allowed = system("{{> p}}", f"---\n{line}\n---\n", p=RULES)
    assert [finding.text for finding in allowed.findings] == ["2026-12-25"]


def test_a_constant_stays_allowed_beside_a_system_variable():
    template = dotprompt(
        "---\nscenecall.system_constants: 20240101\nscenecall.system_variables: [style]\n---\n"
        '{{role "system"}}Edition 20240101, {{style}}{{role "user"}}x'
    ).template
    assert not template.render({"style": "short"}, {}, "").findings
    assert template.render({"style": "20261225"}, {}, "").findings[0].text == "20261225"
