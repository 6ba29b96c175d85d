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


@pytest.fixture(scope="module")
def rendezvous():
    with RendezvousProgram() as program:
        yield program
