"""Imports run one way, down the table in docs/architecture.md."""

import ast

import pytest

from tests import manual

SOURCE = manual.ROOT / "src" / "scenecall"
DEPTH = {
    name: depth
    for depth, row in enumerate(manual.rows("architecture", "Layers"))
    for name in manual.names(row[0])
}
APART = {"prompts", "providers", "ledger"}


def imports_of(part):
    for path in [*SOURCE.glob(f"{part}.py"), *SOURCE.glob(f"{part}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_every_module_is_in_a_layer():
    parts = {path.relative_to(SOURCE).parts[0] for path in SOURCE.rglob("*.py")}
    assert {part.removesuffix(".py") for part in parts} - {
        "__init__",
        "__main__",
        "starter",
    } == set(DEPTH)


@pytest.mark.parametrize("part", DEPTH)
def test_imports_run_down(part):
    imported = list(imports_of(part))
    ours = {name[1] for name in imported if name[0] == "scenecall"} & DEPTH.keys() - {part}

    assert {name for name in ours if DEPTH[name] < DEPTH[part]} == set()
    if part in APART:
        assert not ours & APART
    if DEPTH[part] >= DEPTH["ledger"]:
        assert "temporalio" not in {name[0] for name in imported}
