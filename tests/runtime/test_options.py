"""Options reach `ServerOptions` by name, so a misspelt parameter would be silently ignored."""

import dataclasses
import inspect

import pytest

import foretick as ft
from foretick import cli, lab
from foretick.server.options import ServerOptions

DEFAULTS = {field.name: field.default for field in dataclasses.fields(ServerOptions)}


@pytest.mark.parametrize(
    ("function", "not_for_the_server"),
    [
        (ft.serve, "game on_ready on_code stop"),
        (ft.host, "game name fair prediction link identity"),
        (lab.Match, "game seed entity_step_us"),
        (
            cli.serve,
            "game_name settings password_file token_key_file site_url metrics agones idle_exit_s"
            " log_level",
        ),
    ],
)
def test_every_other_parameter_is_a_server_option_with_its_default(function, not_for_the_server):
    parameters = inspect.signature(function).parameters
    assert parameters.keys() - DEFAULTS.keys() == set(not_for_the_server.split())
    for name in parameters.keys() & DEFAULTS.keys() - {"address"}:  # --help spells out the port
        assert parameters[name].default == DEFAULTS[name]
