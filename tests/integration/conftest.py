import pytest

from tests.deployment import API_KEY, Deployment


@pytest.fixture
async def deployment(tmp_path, temporal_address, database_url, simulator, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", API_KEY)
    deployment = Deployment(tmp_path / "project", temporal_address, database_url, simulator)
    async with deployment.stack:
        yield deployment


@pytest.fixture
def glm_filed(deployment, monkeypatch):
    monkeypatch.setenv("GLM_API_KEY", "glm-test-key")
    deployment.provider("glm", filed_models=["glm-5.3-flash", "glm-5.2", "glm-5.1"])
