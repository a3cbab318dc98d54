"""The first page: today's budget, calls, scenes and providers."""

import json
import shlex
from collections import Counter
from datetime import datetime, timedelta
from typing import Any

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from scenecall.ledger import browsing, call_counts, cap_refusals
from scenecall.ledger.reports import Dimension
from scenecall.operations.caps import changed_tenant_caps
from scenecall.operations.ledger_view import LedgerView, Record
from scenecall.operations.provider_status import provider_statuses
from scenecall.operations.scene_status import changed_scenes
from scenecall.operations.spent_caps import spent_caps
from scenecall.project import Project
from scenecall.server.charts import Column
from scenecall.server.dashboard.fields import midnight_of
from scenecall.server.pages import page
from scenecall.server.service import CurrentService, Service

router = APIRouter()

DAYS_CHARTED = 14
SPENDERS_SHOWN = 5
CHANGES_SHOWN = 5


@router.get("/")
async def today(service: CurrentService) -> HTMLResponse:
    def gather(ledger: LedgerView) -> dict[str, Any]:
        tx, config, midnight = ledger.tx, ledger.config, midnight_of(ledger, ledger.today)
        is_new = not call_counts.has_any_call(tx)
        return {
            **_charts(ledger, midnight),
            **_caps(ledger),
            "first_command": _first_command(service) if is_new else None,
            "scenes": _scenes(ledger, service.project),
            "calls": _calls(ledger, midnight),
            "providers": provider_statuses(tx, config),
            "scene_changes": changed_scenes(tx, config, lambda: service.project),
            "actions": ledger.actions(CHANGES_SHOWN),
        }

    return page("today", service, **await service.read(gather))


def _charts(ledger: LedgerView, midnight: datetime) -> Record:
    hours = {row.hour: row for row in browsing.spend_by_hour(ledger.tx, ledger.today, midnight)}
    days = [ledger.today - timedelta(days=n) for n in reversed(range(DAYS_CHARTED))]
    spent = browsing.spend_by_day(ledger.tx, days[0])
    estimated = browsing.estimates_by_day(ledger.tx, days[0])
    return {
        "hours": [
            Column(f"{h:02}", *((hours[h].cost, hours[h].estimated) if h in hours else (0,)))
            for h in range(24)
        ],
        "days": [Column(f"{d:%m-%d}", spent.get(d, 0), estimated.get(d, 0)) for d in days],
    }


def _caps(ledger: LedgerView) -> Record:
    tx, day, settings = ledger.tx, ledger.today, ledger.config.budget
    spent = spent_caps(tx, settings)
    tenants = ledger.spend([Dimension.TENANT], day, day)
    return {
        "budget": ledger.budget_today(),
        "resets_at": settings.start_of(day + timedelta(days=1)),
        "spent_caps": spent,
        "is_spent": any(cap.setting == "daily" for cap in spent),
        "refused_by": cap_refusals.calls_by_setting(tx, day),
        "tenant_caps": changed_tenant_caps(tx, settings),
        "top_tenants": [group for group in tenants[:SPENDERS_SHOWN] if group["cost_nanos"]],
        "top_users": call_counts.top_spenders(tx, day, SPENDERS_SHOWN),
    }


def _scenes(ledger: LedgerView, project: Project) -> dict[str, Record | None]:
    """Return each scene's spend, dearest first. A scene with no requests today has None."""
    spent = ledger.spend([Dimension.SCENE], ledger.today, ledger.today)
    found: dict[str, Record | None] = {group["scene"]: group for group in spent}
    return found | {name: None for name in project.callable_scenes if name not in found}


def _calls(ledger: LedgerView, midnight: datetime) -> Record:
    by_scene, failed_by_scene, errors = Counter[str](), Counter[str](), Counter[str]()
    answered = 0
    for group in call_counts.by_ending(ledger.tx, midnight):
        by_scene[group.scene] += group.calls
        if group.answered:
            answered += group.calls
        elif group.error:
            failed_by_scene[group.scene] += group.calls
            errors[group.error] += group.calls
    return {
        "by_scene": by_scene,
        "failed_by_scene": failed_by_scene,
        "answered": answered,
        "failed_over": call_counts.failed_over(ledger.tx, midnight),
        "failed": errors.total(),
        "errors": errors.most_common(),
    }


def _first_command(service: Service) -> str | None:
    """Return a command that calls a scene, choosing the one that needs the fewest inputs."""
    project = service.project
    scenes = [
        scene
        for scene in project.callable_scenes.values()
        if not scene.settings.embeds and not scene.refusal(project.prefix_mode)
    ]
    if not scenes:
        return None
    scene = min(scenes, key=lambda scene: max(1, len(scene.prompt.required_inputs)))
    names = scene.prompt.required_inputs or scene.prompt.inputs[:1]
    values = json.dumps(dict.fromkeys(names, "Hello"), ensure_ascii=False)
    simulate = ["--simulate"] if service.scenes.simulated else []
    return shlex.join(["scenecall", "call", scene.name, "--input", values, *simulate])
