"""A scene's versions side by side, for `scenecall prompts compare` and the scene's page alike."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from scenecall.errors import ConfigError
from scenecall.ledger import feedback, releases, version_totals
from scenecall.ledger.database import Row, Transaction
from scenecall.operations.ledger_view import Record, with_amounts
from scenecall.operations.scene_status import serving_now, why_no_calls
from scenecall.project import Project, serving
from scenecall.project.scenes import Scene
from scenecall.prompts import Prompt
from scenecall.prompts.difference import difference

COMPARED_DAYS = 7
LOWEST_SCORES = 5

_ROLES = ("current", "canary", "variant", "earlier")
_SUMS_OF_EVERY_VERSION = (
    *("calls", "sent_calls", "in_flight", "refused", "shared", "answers", "reasks"),
    *("input_tokens", "cached_input_tokens", "cost_nanos", "miss_nanos", "saved_nanos"),
)


class _Version(NamedTuple):
    prompt: str
    version: str
    variant: str | None
    role: str
    """What it is now, which may not be what it was when it had its calls."""


def compare_versions(
    tx: Transaction, project: Project, bound: Scene, since: date | None, has_notice: bool = False
) -> Record:
    """Return the report for a scene, given as the config has it.

    With `has_notice`, the reader is already told if the current version is refused.
    """
    budget = project.config.budget
    today = budget.day(tx.now)
    first = since or today - timedelta(days=COMPARED_DAYS - 1)
    start = datetime.combine(first, time(), ZoneInfo(budget.timezone))
    comparison = _Comparison(tx, project, bound)
    versions = comparison.versions(first, today, start)
    now = serving_now(tx, project, comparison.scene)
    has_notice = has_notice or now["pinned"]  # A pin's own notice says why.
    refused = version_totals.refused_before_any_attempt(tx, bound.name, start)
    lowest = feedback.lowest(tx, bound.name, start, LOWEST_SCORES)
    return {
        "scene": bound.name,
        "since": first,
        "currency": project.config.currency,
        "versions": [version for version in versions if version["calls"]],
        "versions_without_calls": [version for version in versions if not version["calls"]],
        "refused_before_any_attempt": refused,
        "lowest_scores": [row._asdict() for row in lowest],
        **now,
        "configured_canary": bound.canary and bound.canary.label,
        "warnings": [text for v in versions for text in _warnings(v, bound.name, now, has_notice)],
        "remarks": list(_remarks(versions, refused)),
    }


class _Comparison:
    def __init__(self, tx: Transaction, project: Project, bound: Scene) -> None:
        self._tx, self._project = tx, project
        self.scene = scene = serving.served_now(tx, project, bound)
        self._evaluations = releases.evaluations_of(tx, scene.name)
        roles = [
            ("current", None if scene.lacks_its_pin else scene),
            ("canary", bound.canary),  # The config's, since a pin or a stop takes it off `scene`.
            *(("variant", variant) for variant in scene.variants.values()),
        ]
        self._offered = {
            _Version(found.prompt.id, found.prompt.version, found.prompt.variant, role): found
            for role, found in roles
            if found
        }

    def versions(self, first: date, last: date, start: datetime) -> list[Record]:
        """Return each version that had calls, and the current one and the canary in any case."""
        totals: dict[_Version, Counter[str]] = defaultdict(Counter)
        for version in self._offered:
            if version.role != "variant":
                totals[version].update(dict.fromkeys(_SUMS_OF_EVERY_VERSION, 0))
        for row in version_totals.of_scene(self._tx, self.scene.name, first, last):
            sums = row._asdict()
            version = self._as_it_is_now(*(sums.pop(group) for group in version_totals.GROUPS))
            totals[version].update(sums)
        scores: dict[_Version, list[Row]] = defaultdict(list)
        for row in feedback.by_version(self._tx, self.scene.name, start):
            scores[self._as_it_is_now(*row[:4])].append(row)
        return [
            self._describe(version) | _figures(totals[version]) | _scores(scores[version])
            for version in sorted(totals, key=lambda version: _ROLES.index(version.role))
        ]

    def _as_it_is_now(self, prompt: str, version: str, variant: str | None, track: str) -> _Version:
        roles = ("canary", "current") if track == "canary" else ("current", "variant", "canary")
        candidates = (_Version(prompt, version, variant, role) for role in (*roles, "variant"))
        earlier = _Version(prompt, version, variant, "earlier")
        return next((found for found in candidates if found in self._offered), earlier)

    def _describe(self, version: _Version) -> Record:
        offered, current = self._offered.get(version), self.scene.prompt
        prompt = offered.prompt if offered else self._file_of(version)
        is_other = prompt and version.role != "current" and not self.scene.lacks_its_pin
        other_id = version.prompt if version.prompt != current.id else None
        return version._asdict() | {
            "name": " ".join(filter(None, [other_id, version.version, version.variant])),
            "track": "current" if version.role == "variant" else version.role,
            "why_no_calls": offered and why_no_calls(self._tx, self._project, self.scene, offered),
            "difference": difference(current, prompt) if prompt and is_other else None,
            **_verdict(self._evaluation_of(version, prompt), prompt),
        }

    def _evaluation_of(self, version: _Version, prompt: Prompt | None) -> Row | None:
        """Return the latest evaluation of the file as it is now, or else as it was before."""
        own = prompt and prompt.content_hash
        exact = (row for row in self._evaluations if row.prompt_hash == own)
        # A row names no prompt or variant, so one of another file is known only by its hash.
        on_disk = {found.content_hash for found in self._project.prompts.prompts}
        before = (
            row
            for row in self._evaluations
            if row.prompt_version == version.version and row.prompt_hash not in on_disk
        )
        return next(exact, None) or (None if version.variant else next(before, None))

    def _file_of(self, version: _Version) -> Prompt | None:
        try:
            return self._project.prompts.get(version.prompt, version.version, version.variant)
        except ConfigError:
            return None


def _verdict(latest: Row | None, prompt: Prompt | None) -> Record:
    if latest is None:
        return {"evaluation": None, "verdict": "not_evaluated", "verdict_text": "not evaluated"}
    is_outdated = prompt is not None and prompt.content_hash != latest.prompt_hash
    verdict = "passed" if latest.passed else "failed"
    text = f"{verdict}, {latest.passes} of {latest.cases}"
    if is_outdated:
        # An edit does not earn a pass, and does not wipe out a failure.
        verdict = "not_evaluated" if latest.passed else verdict
        text = f"changed since it {text}"
    facts = {name: getattr(latest, name) for name in ("passed", "passes", "cases", "recorded_at")}
    evaluation = facts | {"outdated": is_outdated}
    return {"evaluation": evaluation, "verdict": verdict, "verdict_text": text}


def _figures(totals: Counter[str]) -> Record:
    """Return the totals, with averages over only the calls that a provider has dealt with."""
    ended, answers = totals["sent_calls"] - totals["in_flight"], totals["answers"]
    return with_amounts(dict(totals)) | {
        "answered_ratio": round(min(1, answers / ended), 4) if ended else None,
        "reasks_per_call": round(totals["reasks"] / ended, 4) if ended else None,
        "nanos_per_call": totals["cost_nanos"] // ended if ended else None,
        "ms_per_answer": totals["answering_ms"] // answers if answers else None,
    }


def _scores(rows: Sequence[Row]) -> Record:
    count = sum(row.scores for row in rows)
    return {"scores": count, "mean_score": sum(row.sum for row in rows) / count if count else None}


def _warnings(version: Record, scene: str, now: Record, has_notice: bool) -> Iterator[str]:
    role, name, why = version["role"], version["name"], version["why_no_calls"]
    if why and role == "canary":
        yield f"The canary gets no calls. {why}"
    elif why and not (role == "current" and has_notice):
        yield f"Every call of {name} is refused. {why}"
    if version["verdict"] != "failed" or role == "earlier":
        return
    result = "{passes} of {cases} cases passed".format_map(version["evaluation"])
    subject = "current version" if role == "current" else role
    text = f"The {subject}, {name}, failed its evaluation: {result}."
    if version["evaluation"]["outdated"]:
        text += " It has changed since, so run `scenecall eval` again."
    if role == "canary" and not why:
        text += f" It still gets {now['canary_percent']:g}% of calls."
        text += f" To end that, run `scenecall canary {scene} stop`."
    yield text


def _remarks(versions: Sequence[Record], refused: dict[str, int]) -> Iterator[str]:
    yield (
        "Rates and costs are of calls that were sent. Shared calls reused an answer. "
        "Refused calls were stopped before a provider, as by a budget or a breaker."
    )
    if any(version["verdict"] == "failed" for version in versions):
        yield "A wrong answer counts as answered. No figure makes up for a failed evaluation."
    if refused:
        counts = ", ".join(f"{count:,} with {error}" for error, count in refused.items())
        yield f"Calls that ended before any attempt are not in the table: {counts}."
