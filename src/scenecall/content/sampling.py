"""The model settings that a prompt file, a scene and a call may each give."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from scenecall.helpers.yamltext import Section

DOTPROMPT_NAMES = {"topP": "top_p", "maxOutputTokens": "max_output_tokens", "stopSequences": "stop"}

Stops = Annotated[list[Annotated[str, Field(min_length=1, max_length=200)]], Field(max_length=16)]


class Sampling(Section):
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, gt=0, le=1)
    max_output_tokens: int | None = Field(None, ge=1)
    stop: Stops | None = None

    @model_validator(mode="before")
    @classmethod
    def _either_spelling(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {DOTPROMPT_NAMES.get(key, key): value for key, value in data.items()}

    def with_defaults_from(self, other: "Sampling") -> "Sampling":
        """Return `other`, overridden by every setting that is given here."""
        return other.model_copy(update=self.model_dump(exclude_none=True))
