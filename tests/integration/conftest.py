import pytest

from scenecall.runtime.binary import temporal_binary
from tests.deployment import API_KEY, Deployment


@pytest.fixture(scope="session", autouse=True)
def temporal_installed():
    """Before `no_certificates`, since it may have to be downloaded."""
    temporal_binary()


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch, tmp_path):
    """Loading them for each provider is a third of a short test, and loopback needs none."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))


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
