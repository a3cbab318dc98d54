"""What a run showed, as text. Its tables are those of docs/proof.md."""

import textwrap
from dataclasses import dataclass

from tests.chaos.checks import Finding

MOST_SHOWN = 10
"""Of one check's pieces of evidence."""


@dataclass
class Verdict:
    facts: dict
    findings: dict[str, Finding]
    timeline: list[str]

    @property
    def failed(self):
        return {name: finding for name, finding in self.findings.items() if finding.amount}

    def __str__(self):
        return self.text(MOST_SHOWN)

    def text(self, most_shown):
        sections = []
        for name, finding in self.failed.items():
            shown = list(finding.evidence[:most_shown])
            more = len(finding.evidence) - len(shown)
            sections.append(_section(f"Behind: {name}", shown + [f"and {more} more"] * bool(more)))
        if self.failed:
            sections.append(_section("Faults and weather", self.timeline))
        amounts = {name: finding.amount for name, finding in self.findings.items()}
        tables = [_table("What happened", self.facts), _table("Must be 0", amounts)]
        return "\n\n".join(sections + tables)


def _section(heading, lines):
    return heading + "\n" + textwrap.indent("\n".join(lines), "  ")


def _table(heading, figures):
    rows = (f"| {name[0].upper()}{name[1:]} | {_cell(value)} |" for name, value in figures.items())
    return "\n".join([f"| {heading} | |", "| --- | --- |", *rows])


def _cell(value):
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_cell(each)}" for name, each in value.items()) or "none"
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return f"{value:,}" if isinstance(value, int) else str(value)
