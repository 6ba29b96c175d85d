import pytest

from tests.online.network import Internet, Unavailable
from tests.online.rig import RendezvousProgram


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except Unavailable as missing:
        pytest.skip(str(missing))


pytest_runtest_setup = pytest.hookimpl(wrapper=True)(lambda: (yield from pytest_runtest_call()))


@pytest.fixture(scope="module")
def internet():
    with Internet() as made:
        yield made


@pytest.fixture(scope="session")
def rendezvous():
    """On loopback. A test can speak for any address, as a proxy would."""
    with RendezvousProgram("--proxy", "127.0.0.1", "--metrics", "0") as program:
        yield program
