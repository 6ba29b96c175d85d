from tests.online.conftest import (  # noqa: F401
    internet,
    pytest_runtest_call,
    pytest_runtest_setup,
    rendezvous,
)
