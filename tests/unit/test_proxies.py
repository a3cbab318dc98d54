"""Proxy variables work, or the message names the variable. No message shows the password."""

import asyncio
import contextlib
import os

import pytest

from scenecall.errors import ConfigError, Unavailable
from scenecall.helpers import http_transport
from scenecall.helpers.proxies import proxy_for
from scenecall.prompts import sources
from scenecall.providers.chat.completions import read_completion
from scenecall.providers.faults import Fault
from scenecall.providers.replies import WholeBodyReader
from scenecall.providers.routes import ProviderConfig
from scenecall.providers.transport import SendProgress, Transport
from scenecall.runtime import binary
from scenecall.worker import webhook
from scenecall.worker.plugin import require_keys
from tests.socks import SocksProxy

URL = "https://api.provider.test/v1"


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
async def socks(monkeypatch):
    async with SocksProxy() as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks://me:hunter%402@{proxy.address}")
        yield proxy


def far_away(simulator):
    return simulator.url("openai").replace("127.0.0.1", "provider.test")


async def send(url, progress):
    settings = ProviderConfig(kind="openai", base_url=url)
    body = {"model": "flat", "messages": [{"role": "user", "content": "x"}]}
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback((transport := Transport(settings)).close)
        reader = WholeBodyReader(settings.profile, read_completion)
        return await transport.send("/chat/completions", body, reader, progress)


@pytest.mark.parametrize(
    ("variables", "chosen", "url"),
    [
        ({"ALL_PROXY": "socks://h:1080/"}, "ALL_PROXY", "socks5://h:1080"),
        ({"all_proxy": "SOCKS5H://h:1 "}, "all_proxy", "socks5h://h:1"),
        ({"HTTPS_PROXY": "h:1", "ALL_PROXY": "socks4://h"}, "HTTPS_PROXY", "http://h:1"),
        ({"HTTPS_PROXY": "http://a", "https_proxy": "http://b"}, "https_proxy", "http://b"),
        ({"HTTP_PROXY": "?", "ALL_PROXY": "http://[::1]:8"}, "ALL_PROXY", "http://[::1]:8"),
    ],
)
def test_the_variable_that_applies(monkeypatch, variables, chosen, url):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert vars(proxy_for(URL)) == {"variable": chosen, "url": url}


@pytest.mark.parametrize(
    ("entries", "url", "direct"),
    [
        *((entry, URL, True) for entry in ("*", "provider.test", ".test", "*.Provider.test")),
        ("a, api.provider.test:443", URL, True),
        ("api.provider.test:80,vider.test,http://provider.test", URL, False),
        ("::1,[::1],fe80::/10,10.0.0.0/8,<local>,[,:x,.,,*.x", URL, False),
        ("10.0.0.0/8", "http://10.1.2.3:8000", True),
        ("10.0.0.0/8", "http://11.1.2.3", False),
        ("192.168.*", "http://192.168.0.9", True),
        ("fd00::/8", "http://[fd00::5]:8000", True),
        *(("", f"http://{host}:80", True) for host in ("localhost", "127.0.0.1", "[::1]")),
    ],
)
def test_hosts_that_are_reached_directly(monkeypatch, entries, url, direct):
    monkeypatch.setenv("ALL_PROXY", "socks5://h:1080")
    monkeypatch.setenv("NO_PROXY", entries)
    assert (proxy_for(url) is None) == direct


@pytest.mark.parametrize(
    "value",
    [
        *("socks4://me:hunter2@h:1", "me:hunter2://h", "http://me:hunter2#@h", "http://"),
        *("http://me:1/hunter2@h", "http://me:hunter2@h:99999", "http://h：80", "http://[h"),
    ],
)
async def test_a_bad_proxy_stops_a_worker_by_name(calls, monkeypatch, value):
    calls.configure(provider={"base_url": URL})
    monkeypatch.setenv("HTTPS_PROXY", value)
    with pytest.raises(ConfigError, match=r"^HTTPS_PROXY ") as refusal:
        require_keys(calls.context.project)
    assert "hunter2" not in str(refusal.value)


async def test_a_request_goes_through_socks(socks, simulator):
    reply = await send(far_away(simulator), progress := SendProgress())
    assert (reply.fault, progress.sent, len(simulator.requests)) == (None, True, 1)
    assert (socks.hosts, socks.logins) == (["provider.test"], [("me", "hunter@2")])


async def test_the_simulator_needs_no_proxy(socks, simulator):
    assert (await send(simulator.url("openai"), SendProgress())).fault is None
    assert socks.hosts == []


@pytest.mark.parametrize(
    ("behaviour", "fault"),
    [
        *((behaviour, Fault.UNREACHABLE) for behaviour in ("refuse", "silent", "http")),
        ("hang up", Fault.CONNECTION_LOST),
    ],
)
async def test_only_a_request_that_passed_the_handshake_has_left(
    socks, simulator, monkeypatch, behaviour, fault
):
    if behaviour == "silent":
        monkeypatch.setattr(http_transport, "CONNECT_TIMEOUT_SECONDS", 0.05)
    socks.behaviour = behaviour
    reply = await send(far_away(simulator), progress := SendProgress())
    assert (reply.fault, progress.sent) == (fault, fault is Fault.CONNECTION_LOST)
    assert "ALL_PROXY" in reply.problem
    assert "hunter" not in reply.problem


async def test_a_late_request_is_not_sent_through_socks(socks, simulator):
    await send(far_away(simulator), progress := SendProgress(leave_by=0))
    assert (progress.too_late, progress.sent, simulator.requests) == (True, False, [])


@pytest.mark.parametrize("url", [URL, "http://provider.test"])
async def test_an_http_proxy_that_refuses_is_named(socks, monkeypatch, url):
    socks.behaviour = "http"
    monkeypatch.setenv("ALL_PROXY", f"http://{socks.address}")
    problem = (await send(url, SendProgress())).problem
    assert "407" in problem
    assert "ALL_PROXY" in problem


async def test_the_webhook_and_prompt_urls_use_the_proxy(socks):
    socks.behaviour = "refuse"
    receipt = await webhook.Webhook("https://hook.test/secret", webhook.FORMATS["json"]).send({})
    assert "ALL_PROXY" in receipt.reply
    with pytest.raises(ConfigError, match=r"a\.prompt: .*ALL_PROXY"):
        await asyncio.to_thread(sources.fetch, "https://prompts.test/a.prompt", None)
    assert socks.hosts == ["hook.test", "prompts.test"]


def test_a_failed_install_of_temporal_names_the_proxy(tmp_path, monkeypatch):
    installer = tmp_path / "micromamba"
    installer.write_text('#!/bin/sh\necho "cannot use $https_proxy" >&2; exit 1')
    installer.chmod(0o755)
    monkeypatch.setenv("ALL_PROXY", "socks://me:hunter2@h:1")
    with pytest.raises(Unavailable, match=r"ALL_PROXY: cannot use socks5://me:\[password\]@h"):
        binary._from_conda_forge(str(installer), tmp_path)
