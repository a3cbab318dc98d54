"""Batches and golden sets, as spreadsheets save them and as people type them."""

import json
import re

import pytest

from scenecall import ConfigError
from scenecall.contract.options import build_request
from scenecall.contract.requests import fingerprint
from scenecall.helpers.text import digest
from scenecall.operations.batch_file import read_batch
from scenecall.operations.batching import Batch
from scenecall.operations.cells import Shape, read_cell
from scenecall.operations.evaluation.golden import find_golden, read_golden
from scenecall.operations.tables import Cell
from scenecall.project import Project

ORDER = """---
input:
  schema:
    text: string
    order_count?: integer
    language: string
    items?(array): string
    customer?: {vip: boolean}
  default: {language: English}
output:
  schema: {code: string, urgent: boolean}
---
{{text}} {{order_count}} {{language}}
"""
PROMPTS = {"ask": "{{text}}", "order": ORDER, "own": "{{id}} {{text}}"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    (root / "prompts").mkdir()
    for name, text in PROMPTS.items():
        (root / "prompts" / f"{name}.prompt").write_text(text)
    config = {"budget": {"daily": 1}, "providers": {"d": {"kind": "deepseek"}}}
    config["default_routes"] = ["d/deepseek-flash"]
    (root / "scenecall.yaml").write_text(json.dumps(config))
    return Project.load(root / "scenecall.yaml")


@pytest.fixture
def saved(tmp_path):
    def save(content, name="in.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def batch_of(project, scene, path):
    return Batch(project, project.scene(scene), path, "in", {}, "queue")


def lines_of(project, scene, path):
    return [(x.id, x.request.input) for x in batch_of(project, scene, path).lines.values()]


@pytest.mark.parametrize(
    "text",
    [
        '\ufeffid,text\r\n007,"你好, a;b"\r\n8,"x\r\n""y"""\r\n',
        'sep=;\nID ; Text ;;\n;;;\n007;"你好, a;b";;\n\n8;"x\n""y"""',
        'Tickets, May\n\n\tｉｄ\tTEXT\tnote\n1\t007\t你好, a;b\n2\t8\t"x\n""y"""\tseen\n',
        'id, text\r007, "你好, a;b"\rid, text\r8, "x\r""y"""\r',
    ],
)
def test_a_table_is_the_same_however_it_was_saved(project, saved, text):
    expected = [("007", {"text": "你好, a;b"}), ("8", {"text": 'x\n"y"'})]
    assert lines_of(project, "ask", saved(text)) == expected


def test_one_column_needs_no_quotes_and_a_cell_may_be_long(project, saved):
    path = saved(f'Text\na, b; c\n"d\ne"\n{"长" * 200_000}\n')
    found = {n: line.input["text"] for n, line in read_batch(path, project.scene("ask").prompt)}
    assert found == {2: "a, b; c", 3: "d\ne", 5: "长" * 200_000}


def test_a_row_is_the_request_that_its_json_would_be(project, saved):
    table = "text,Order Count,language,items,Customer.VIP,user,tags.team\n"
    table += '007,12,,"a\nb",TRUE,u1,red'
    values = {"text": "007", "order_count": 12, "items": ["a", "b"], "customer": {"vip": True}}
    line = json.dumps({"input": values, "user": "u1", "tags": {"team": "red"}})
    (row,) = batch_of(project, "order", saved(table)).lines.values()
    assert [row] == list(batch_of(project, "order", saved(line, "in.txt")).lines.values())


@pytest.mark.parametrize(
    ("content", "name", "says"),
    [
        ("text\n你好".encode("gbk"), "in.csv", 'GBK.* "CSV UTF-8"'),
        ("text\na".encode("utf-16"), "in.txt", "CSV UTF-8"),
        *(("x", f"in.{end}", r"workbook.*CSV \(UTF-8\)") for end in ("XLSX", "xls", "numbers")),
        (b"PK\x03\x04\xff", "in.csv", "workbook"),
        ("hello\nworld", "in.csv", "'hello', should name columns from: text, "),
        ("id，text\n1，a", "in.csv", r"U\+FF0C"),
        ("id,body\n1,a", "in.csv", ":1: add a column 'text'"),
        ("text,Text\na,b", "in.csv", ":1: the columns 'text' and 'Text'"),
        ("text,langauge\na,b", "in.csv", ":1: .*Did you mean 'language'"),
        ('id,text\n1,"a\nb"\n2,c, d', "in.csv", ":4: ' d' is past the last heading"),
        ('id,text\n1,"a\n2,b', "in.csv", ":2: a cell starts with a double quote"),
        ("id,text\n1,a\nTotal,", "in.csv", ":3: the row has no 'text'"),
        ("id,text,order_count\n1,a,2\n合计,,2", "in.csv", ":3: the row has no 'text'"),
        ("text;order_count\na;1.000", "in.csv", ":2: order_count is '1.000': .*Write 1000 or"),
        ('[\n{"text": "a"}\n]', "in.json", "a JSON list"),
        ("text\n\n", "in.csv", "it has no lines"),
    ],
)
def test_a_file_that_cannot_be_read_for_sure_is_refused(project, saved, content, name, says):
    with pytest.raises(ConfigError, match=says):
        batch_of(project, "order", saved(content, name))


NUMBER, INTEGER = {"type": "number"}, {"type": ["integer", "null"]}
WORDS, DATE = {"type": "array"}, {"type": "string", "format": "date"}


@pytest.mark.parametrize(
    ("schema", "text", "semicolons", "value"),
    [
        (None, " 007", False, " 007"),
        (INTEGER, " １２.0 ", False, 12),
        (INTEGER, "1,234", False, 1234),
        (INTEGER, "1.2E+03", False, 1200),
        (INTEGER, "1.200", True, 1200),
        (NUMBER, "1.234", False, 1.234),
        (NUMBER, "-1,234.5", False, -1234.5),
        (NUMBER, "1.234,5", True, 1234.5),
        (NUMBER, "1\u00a0234", True, 1234),
        (NUMBER, "0,125", True, 0.125),
        ({"type": "boolean"}, "否", False, False),
        ({"enum": ["spam", "ham"]}, "Spam ", False, "spam"),
        ({"anyOf": [{"$ref": "#/$defs/n"}], "$defs": {"n": {"enum": [1, 2]}}}, "2", False, 2),
        (WORDS, '["a, b"]', False, ["a, b"]),
        ({"type": "array", "items": INTEGER}, "1\n2\n", False, [1, 2]),
        (DATE, "2026/1/5", False, "2026-01-05"),
    ],
)
def test_a_cell_is_read_by_its_schema(schema, text, semicolons, value):
    found = read_cell(Cell(text, "x", semicolons), Shape(schema))
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("schema", "text", "fix"),
    [
        (NUMBER, "1,234", "Write 1234 or 1.2340"),
        *((NUMBER, text, "a plain number") for text in ("1,5", "12%", "nan")),
        (INTEGER, "1.5", "a plain number"),
        (INTEGER, "1.23457E+17", "rounded"),
        ({"type": "boolean"}, "maybe", "true or false"),
        (WORDS, "a，b", "one item or several"),
        (DATE, "01/02/2026", "year first"),
    ],
)
def test_a_doubtful_cell_is_not_guessed(schema, text, fix):
    with pytest.raises(ValueError, match=re.escape(fix)):
        read_cell(Cell(text, "x"), Shape(schema))


@pytest.mark.parametrize("scene", PROMPTS)
def test_a_flat_lines_id_labels_its_result(project, saved, scene):
    ((label, values),) = lines_of(project, scene, saved('{"id": 7, "text": "a"}', "in.jsonl"))
    assert (label, "id" in values) == (7, scene != "order")


def test_an_empty_cell_for_required_text_is_sent_with_a_warning(project, saved, caplog):
    assert lines_of(project, "own", saved("id,text\n1,"))[0][1] == {"id": "1", "text": ""}
    assert "in.csv:2: text is empty" in caplog.text


def test_an_id_column_may_be_an_input_too(project, saved):
    expected = [("007", {"id": "007", "text": "a"})]
    assert lines_of(project, "own", saved("id,text\n007,a")) == expected


def test_a_flat_line_with_an_id_keeps_the_key_of_the_first_release(project, saved):
    line, content_hash = {"id": 7, "text": "a"}, project.scene("ask").prompt.content_hash
    key = digest(f"in:{content_hash}:{fingerprint(build_request('ask', line, None, {}))}:1")
    assert batch_of(project, "ask", saved(json.dumps(line), "a.jsonl")).lines[1].request.key == key


@pytest.mark.parametrize(
    "table",
    [
        'ID,Text,Contains,Not contains,Code,urgent\n7,a,"x\ny",z,007,TRUE',
        "id;input.text;expected;expect.not_contains;fields.code;expect.fields.urgent\n"
        '7;a;["x", "y"];z;007;yes',
        "id\ttext\texpect\tcode\turgent\n"
        '7\ta\t{"contains": ["x", "y"], "not_contains": "z"}\t007\t1',
    ],
)
def test_a_golden_table_gives_the_cases_that_its_json_would(project, saved, table):
    checks = {"contains": ["x", "y"], "not_contains": "z"}
    checks["fields"] = {"code": "007", "urgent": True}
    line = json.dumps({"id": "7", "input": {"text": "a"}, "expect": checks})
    cases = read_golden(saved(table), [project.scene("order")])
    assert cases == read_golden(saved(line, "in.jsonl"))


def test_an_expected_value_with_no_schema_is_json_if_it_reads_so(project, saved):
    table = 'text,fields.a,fields.b,fields.c.0,fields.d,regex\nx,007,7,TRUE,"""7""",[ab]+'
    (case,) = read_golden(saved(table), [project.scene("ask")])
    assert case.expect.fields == {"a": "007", "b": 7, "c.0": True, "d": "7"}
    assert case.expect.regex == ["[ab]+"]


@pytest.mark.parametrize(
    ("table", "says"),
    [
        ("text,regex,contians\na,b,c", ":1: .*Did you mean 'contains'"),
        ("text,regex,expect.contians\na,b,c", ":1: .*Did you mean 'contains'"),
        ("text,contains\na,b\nc,", ":3: the row has no check"),
        ("text,urgent\na,very", ":2: urgent is 'very': write true or false"),
    ],
)
def test_no_check_in_a_golden_table_is_lost(project, saved, table, says):
    with pytest.raises(ConfigError, match=says):
        read_golden(saved(table), [project.scene("order")])


@pytest.mark.parametrize(("scene", "inputs"), [("ask", ["text"]), ("own", ["id", "text"])])
def test_a_flat_golden_line_is_named_by_its_id(project, saved, scene, inputs):
    path = saved('{"id": 7, "text": "a", "expect": {"contains": "b"}}', "g.jsonl")
    (case,) = read_golden(path, [project.scene(scene)])
    assert (case.id, case.name, list(case.input)) == (7, "7", inputs)


def test_which_file_is_a_scenes_golden_set(saved, tmp_path, caplog):
    for name in ("a.b.xlsx", "a.b.CSV", "a.b.jsonl"):
        assert saved("", name) == find_golden(tmp_path, "a.b")
    assert "a.b.CSV is not read" in caplog.text
