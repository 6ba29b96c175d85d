import pytest

from foretick.server import peer_broker


@pytest.fixture
def retry_after_4_s(monkeypatch):
    monkeypatch.setattr(peer_broker, "FIRST_WAIT_S", 4)
