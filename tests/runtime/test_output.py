"""No output holds up a tick or breaks one."""

import io
import logging
import sys
import threading

import foretick as ft
from foretick import lab
from tests.runtime import rig
from tests.runtime.games import Keys, Say, Walk


class Loud(Walk):
    def on_message(self, world, player, message):
        print(player.name, message.text)
        print(message.text, file=sys.stderr, flush=True)
        logging.getLogger("game").warning("%s spoke", player.name)
        super().on_message(world, player, message)


class HeldConsole(io.TextIOWrapper):
    """It has an old code page, and takes nothing until it is released."""

    def __init__(self):
        super().__init__(io.BytesIO(), "cp1252", write_through=True)
        self.released = threading.Event()

    def write(self, text):
        self.released.wait(rig.PATIENCE_S * 2)
        return super().write(text)


def test_a_held_console_holds_up_no_tick_and_loses_nothing(monkeypatch, caplog):
    console = HeldConsole()
    caplog.set_level("INFO")
    monkeypatch.setattr(sys, "stdout", console)
    monkeypatch.setattr(sys, "stderr", console)
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(console)])
    with rig.served(Loud()) as invite, ft.join(Loud, invite, name="Zoë") as client:
        client.send(Say(text="żółw"))
        rig.play(client, until=lambda: rig.own(client).said == "żółw")
        assert console.buffer.getvalue() == b""
        console.released.set()
    text = console.buffer.getvalue().decode("cp1252")
    assert text.count(r"\u017có\u0142w") == 2 and "Zoë spoke" in text and "joined" in text
    assert sys.stdout is console and logging.root.handlers[0].filters == []


def test_a_closed_output_breaks_no_tick(monkeypatch):
    closed = io.StringIO()
    closed.close()
    monkeypatch.setattr(sys, "stdout", closed)
    with rig.served(Loud()) as invite, ft.join(Loud, invite) as client:
        client.send(Say(text="hi"))
        rig.play(client, until=lambda: rig.own(client).said == "hi")


def test_a_hosts_server_prints_on_any_code_page(monkeypatch, capfd):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    with ft.host(Loud(), rig.HERE, name="Ann") as client:
        client.send(Say(text="ł"))
        rig.play(client, until=lambda: rig.own(client).said == "ł")
    assert r"Ann \u0142" in capfd.readouterr().out


def test_a_command_prints_a_name_on_any_code_page(tmp_path):
    with lab.Match(Walk(), record=tmp_path / "match.ftk") as match:
        match.join("Łucja\u3000👩\u200d💻")
    done = rig.run("-m", "foretick", "replay", tmp_path / "match.ftk", PYTHONIOENCODING="cp437")
    assert done.returncode == 0 and r"\u0141ucja\u3000" in done.stdout


def test_a_kicks_reason_stays_one_line(caplog):
    caplog.set_level("INFO")
    match = lab.Match(Walk())
    client = match.join()
    match.world.kick(client.player, "a\nb\x1bc\u2028d\u202ee")
    client.update(Keys())
    match.advance(0.1)
    assert caplog.messages[-1].endswith("You were kicked: a b c d e")
