import os

import anthropic
import openai
import pytest

import cachewatch_client
from cachewatch_client import outbox, safety, settings
from tests.client.mocks import Collector, Provider


@pytest.fixture(autouse=True)
def _new_process(monkeypatch):
    for name in (*settings.RELEASE_VARIABLES, "CACHEWATCH_URL", "CACHEWATCH_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(outbox, "_outbox", outbox.Outbox())
    safety.warn_once.cache_clear()
    cachewatch_client.configure()
    yield
    cachewatch_client.configure()


@pytest.fixture
def collector():
    collector = Collector()
    cachewatch_client.configure(collector.url, "key")
    yield collector
    collector.refusals.clear()
    cachewatch_client.flush()
    collector.close()


@pytest.fixture
def sent(collector):
    """Gives the calls that have reached the server."""

    def flushed():
        assert cachewatch_client.flush()
        return collector.calls

    return flushed


@pytest.fixture
def provider():
    provider = Provider()
    yield provider
    provider.close()


@pytest.fixture
def access(provider):
    return {"api_key": "key", "base_url": provider.url, "max_retries": 0}


@pytest.fixture
def claude(access):
    return cachewatch_client.watch(anthropic.Anthropic(**access), prompt="chat")


@pytest.fixture
def gpt(access):
    return cachewatch_client.watch(openai.OpenAI(**access), prompt="chat")


@pytest.fixture
def app_env(collector):
    """For an app in a process of its own."""
    return os.environ | {"CACHEWATCH_URL": collector.url, "CACHEWATCH_KEY": "key"}
