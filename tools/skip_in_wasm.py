"""A pytest plugin that skips a test when it asks for something that Pyodide does not have."""

import pytest

LACKING = {
    "socket.socket.bind": "sockets",
    "socket.socket.connect": "sockets",
    "subprocess.Popen.__init__": "processes",
    "threading.Thread.start": "threads",
}


@pytest.fixture(autouse=True, scope="session")
def skip_what_is_lacking():
    with pytest.MonkeyPatch.context() as patch:
        for function, what in LACKING.items():
            patch.setattr(function, lambda *_, what=what, **__: pytest.skip(f"it needs {what}"))
        yield
