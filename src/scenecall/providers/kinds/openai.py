"""OpenAI, and any compatible server. They share no thinking switch: `extra_body` can carry one."""

from scenecall.providers.profile import Profile


class OpenAI(Profile):
    base_url = "https://api.openai.com/v1"


PROFILE = OpenAI()
