"""The project of a run: first what release 0.1.0 can read, and then the rest."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from tests.deployment import CITY, FLAT, GLM

MODES = ("activity", "local")
TIMEOUT_SECONDS = 6
DEADLINE_SECONDS = 120
KEY_POOL = ("FIRST_KEY", "SECOND_KEY", "THIRD_KEY")
BACKUP_KEY = "BACKUP_KEY"

PRIMARY, BACKUP, STEADY = "deepseek", "openai", "steady"
"""The simulator's names for the providers. The steady one has only small troubles."""
PROVIDERS = {"deepseek": PRIMARY, "other": BACKUP, "steady": STEADY}

SMALL_TROUBLES = ("429s", "blip", "few-at-once", "bad-neighbours")
"""Each has a model of the steady provider, and a scene, of the same name."""
RATE_LIMIT = "rate-limit"
"""So has this, whose model is given REQUESTS_A_MINUTE."""
REQUESTS_A_MINUTE = 12
TEXTS_IN_A_PART, DIMENSIONS = 4, 8

_STEADY_MODELS = (*SMALL_TROUBLES, RATE_LIMIT)
_PRICE = {"input": 2, "cached_input": 0.04, "output": 8}  # Flat, so the hour changes nothing.
SIMULATED_PRICES = dict.fromkeys(("flat", *_STEADY_MODELS), ("0.04", "2", "8"))
SIMULATED_PRICES["vectors"] = ("0.5", "0.5", "0")

_LIMITS = {"attempt_timeout_seconds": TIMEOUT_SECONDS, "deadline_seconds": DEADLINE_SECONDS}
_CHAT = {"routes": ["deepseek/flat", GLM, FLAT], "max_output_tokens": 120, "reasks": 1, **_LIMITS}


def zone_at_noon():
    """Return a time zone whose day will not end during the run."""
    return ZoneInfo(f"Etc/GMT{datetime.now(UTC).hour - 12:+d}")


def scene_in(mode, scene):
    return scene if mode == "activity" else f"{scene}-{mode}"


def mode_of(scene):
    return "local" if scene.endswith("-local") else "activity"


def configure_as_0_1_0(deployment, zone):
    """Breakers and patience stay at their defaults. The cap is lowered late in the run."""
    deployment.config["scenes"].clear()
    deployment.scene("plain", **_CHAT)
    deployment.scene("structured", output_schema=CITY, **_CHAT)
    deployment.scene("critical", critical=True, **_CHAT)
    deployment.scene("no-backup", **_CHAT | {"routes": ["deepseek/flat", GLM]})
    deployment.provider("deepseek", max_concurrent=60, api_key_env=KEY_POOL[1])
    deployment.provider("deepseek", models={"flat": {"price": _PRICE}})
    deployment.provider("other", api_key_env=BACKUP_KEY)
    deployment.config["budget"] = {"daily": 10_000, "timezone": zone.key}


def configure_the_rest(deployment, modes):
    providers, scenes = deployment.config["providers"], deployment.config["scenes"]
    deployment.provider("deepseek", api_key_env=list(KEY_POOL))
    vectors = {"price": {"input": 0.5}, "batch_size": TEXTS_IN_A_PART}
    providers["other"]["models"]["vectors"] = vectors
    providers["steady"] = {
        "kind": "openai",
        "base_url": deployment.simulator.url(STEADY),
        "api_key_env": BACKUP_KEY,
        "models": {model: {"price": _PRICE} for model in _STEADY_MODELS},
    }
    providers["steady"]["models"][RATE_LIMIT]["requests_per_minute"] = REQUESTS_A_MINUTE
    for model in _STEADY_MODELS:  # With no backup, only patience can save their calls.
        deployment.scene(model, **_CHAT | {"routes": [f"steady/{model}"]})
    deployment.scene("session", **_CHAT)
    scenes["list"] = {"kind": "embedding", "routes": ["other/vectors"], "dimensions": DIMENSIONS}
    scenes["list"] |= _LIMITS
    if "local" in modes:
        for name, settings in list(scenes.items()):
            scenes[scene_in("local", name)] = settings | {"attempt_mode": "local"}
