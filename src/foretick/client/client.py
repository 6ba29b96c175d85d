"""`Client`, which wires the parts of this package together.

Each `update` receives from the server, advances the clock, sends the inputs that are due, predicts
up to the clock, and makes a view.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, Generic, Literal, Protocol, Self, TypeVar

from foretick.client.connection import CLOSED, Disconnected, ServerConnection
from foretick.client.inputs.aiming import AimedSampler, DrawnFrom, ViewReporter
from foretick.client.inputs.queue import InputSender
from foretick.client.inputs.sampler import InputSampler
from foretick.client.peers.manager import PeerManager
from foretick.client.peers.sender import LocalInputs
from foretick.client.peers.status import Peer
from foretick.client.prediction import modes
from foretick.client.prediction.auto_mode import ModeChooser
from foretick.client.prediction.events import PredictedEvents
from foretick.client.prediction.predictor import Prediction, Predictor
from foretick.client.prediction.remote_inputs import InputPredictor
from foretick.client.restarts import Restarts, game_from
from foretick.client.snapshots import SnapshotReceiver
from foretick.client.stats import Route, Stats
from foretick.client.time_sync import TimeSync
from foretick.client.timeline import Timeline
from foretick.client.values import ValueReceiver
from foretick.link import Link, checked_link
from foretick.model.game import Game, I, default_game, settings_of
from foretick.model.player import Player
from foretick.model.records import Message, fields_of
from foretick.transport.session import SILENCE_S
from foretick.view.builder import still
from foretick.view.view import View, ViewContext
from foretick.wire import messages
from foretick.wire.bits import Corrupt
from foretick.wire.codebook import Codebook
from foretick.wire.snapshot import Snapshot
from foretick.world.pause import NEVER_PAUSED, pause_in
from foretick.world.players import Roster
from foretick.world.schema import Schema
from foretick.world.simulation import Simulation
from foretick.world.state import ROOT, State

G_co = TypeVar("G_co", bound=Game[Any], covariant=True)

MAX_FAIR_DELAY_S = 0.5


class JoinInProgress(Protocol):
    """The steps before a client plays, which joining.py takes."""

    progress: float

    def poll(self) -> object: ...


class Client(Generic[G_co]):
    """One player's end of a match. It is made by `ft.join`, `ft.host` or `lab.Match.join`."""

    def __init__(
        self,
        connection: ServerConnection,
        schema: Schema,
        joining: JoinInProgress,
        *,
        prediction: str,
        fair: bool,
        invite: str,
        route: Route,
    ) -> None:
        self._connection = connection
        self._clock = connection.clock
        self._schema = schema
        self._joining = joining
        self._invite = invite
        self._route = route
        self._fair = fair
        # Until the server's welcome, every member answers for a match in which nothing happens.
        settings = messages.pack_fields(default_game(schema.game), settings_of(schema.game))
        self._make_parts(messages.Welcome(0, 0, 0, settings, ""), prediction, share_inputs=False)
        self._empty_view = still(self._context, State(0, [[] for _ in schema.tables]))

    def _make_parts(self, welcome: messages.Welcome, prediction: str, share_inputs: bool) -> None:
        connection, schema = self._connection, self._schema
        self._roster = Roster()
        self._player = me = self._roster.player(welcome.player_id)
        self._roster.set_account(me, welcome.account)
        self._game: Any = game_from(schema.game, welcome.settings)
        rate = self._game.tick_rate
        self._receiver = SnapshotReceiver(schema, welcome.tick)
        self._values = ValueReceiver(schema, self._roster.player)
        self._time_sync = TimeSync(rate, self._game.snapshot_rate)
        self._sampler = InputSampler(schema.input, me.id, 1 / rate)
        self._input_sender = InputSender(connection, self._receiver, self._time_sync, rate)
        self._reporter: ViewReporter | None = None
        if schema.input.aimed:
            self._reporter = self._input_sender.input_history.reporter = ViewReporter(rate)
            self._sampler = AimedSampler(schema.input, me.id, 1 / rate, self._reporter)
        local = LocalInputs(me.id, self._receiver.codebook, rate, self._time_sync)
        self._peer_manager = PeerManager(connection, local, self._roster, share_inputs)
        self._events = PredictedEvents(schema, self._roster, me, self._game)
        self._restarts = Restarts(self._game, welcome.tick, self._roster, self._events)
        self._chooser = ModeChooser(prediction, rate, modes.has_positions(schema))
        input_history, hints = self._input_sender.input_history, self._peer_manager.hints
        simulation = partial(Simulation, self._game, schema, self._roster, welcome.seed)
        inputs = partial(InputPredictor, schema.input, me.id, rate, input_history, hints)
        self._predictor = Predictor(
            simulation,
            inputs,
            me,
            self._clock,
            self._time_sync,
            self._chooser,
            self._events,
            hints,
            self._values.awaited,
        )
        self._context = ViewContext(schema, self._roster, me)
        self._timeline = Timeline(self._context, rate, self._game.snapshot_rate)
        self._options = messages.ClientOptions(future=False, fair=False)  # As last sent.
        self._updated_at = self._clock.now()
        self._late_inputs = 0
        self._pause = NEVER_PAUSED  # By the newest snapshot, even of a world yet to be shown.
        self._own_rtt_s = 0.0  # The RTT without a fair host's added delay.

    def update(self: Client[Game[I]], controls: I) -> View:
        """Takes this frame's controls, and returns what to draw. It never blocks.

        Raises `Disconnected` when there is no way on, once every confirmed event has been given.
        """
        if self._is_joining and self._joining.poll() is None:
            return self._empty_view
        self._check_when_all_is_delivered()
        now = self._clock.now()
        self._sampler.add(controls, now)
        if self._pause.has_begun(self._time_sync.tick):
            self._sampler.drop_once_fields()
        elapsed_s, self._updated_at = now - self._updated_at, now
        self._receive(now)
        self._follow_restart()
        self._time_sync.advance(now, elapsed_s, self._receiver.tick)
        self._input_sender.make_due_inputs(self._sampler, now)
        self._transmit(now)
        self._check_when_all_is_delivered()
        assert self._restarts.snapshot is not None
        prediction = self._predictor.update(self._restarts.baseline, self._restarts.snapshot, now)
        self._timeline.draw(prediction, self._time_sync.server_time(now), elapsed_s)
        if self._reporter is not None:
            self._report_view(self._reporter, prediction)
        # The last view of a world, or of a match, is the last chance for its events.
        is_last = self._restarts.snapshot is not self._receiver.snapshot or self.status == "closed"
        builder = self._timeline.builder
        return builder.view(self._events.take(None if is_last else builder.is_due), self._pause)

    def send(self, message: Message) -> None:
        """Sends a command to the game's `on_message`, reliably and in order."""
        self._connection.check()
        self._schema.check_listed(type(message), "messages")
        words = messages.pack_fields(message, fields_of(type(message)))
        number = self._game.messages.index(type(message))
        self._connection.send_reliable(messages.Command(number, words))

    def close(self) -> None:
        """Leaves the match. If this client is the host, the match ends.

        If it is playing, it first waits at most three seconds for the server to get every message.
        """
        if self._is_joining:
            self._connection.close()
        else:
            self._connection.leave()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def player(self) -> Player:
        return self._player

    @property
    def game(self) -> G_co:
        """The game, with the host's settings. After a restart it changes as the view does."""
        game: G_co = self._game
        return game

    @property
    def invite(self) -> str:
        """What a friend passes to `ft.join` to play on the same server."""
        return self._invite

    @property
    def code(self) -> str | None:
        """What a friend passes to `ft.join`, with the same `rendezvous`. None without one."""
        return self._route.code

    @property
    def url(self) -> str | None:
        """The link by which a friend joins in a browser. A host has one with `browsers`."""
        return self._route.url

    @property
    def status(self) -> Literal["connecting", "playing", "reconnecting", "closed"]:
        if self._connection.reason is not None:
            return "closed"
        if self._is_joining:
            return "connecting"
        interval_s = 1 / min(self._game.tick_rate, self._game.snapshot_rate)
        is_fed = self._connection.starved_s < SILENCE_S + 2 * interval_s
        is_connected = self._connection.dialer.status == "connected"
        return "playing" if is_connected and is_fed else "reconnecting"

    @property
    def progress(self) -> float:
        """How much of joining is done, from 0 to 1."""
        return self._joining.progress

    @property
    def _is_joining(self) -> bool:
        return self._joining.progress < 1

    @property
    def stats(self) -> Stats:
        connection, tick_ms = self._connection, 1000 / self._game.tick_rate
        return Stats(
            rtt_ms=1000 * self._time_sync.rtt_s,
            lead_ms=1000 * self._time_sync.lead_s,
            late_inputs=self._late_inputs,
            corrections=self._predictor.mispredictions.snapshots,
            bytes_up=connection.session.bytes_sent + self._peer_manager.bytes_up,
            bytes_down=connection.session.bytes_received + self._peer_manager.bytes_down,
            timing=self._time_sync.timing,
            prediction=self._predictor.mode,
            prediction_ms=1000 * self._predictor.cost_s,
            input_delay_ms=self._chooser.delay_ticks * tick_ms,
            bad_packets=connection.corrupt + connection.dialer.dropped + self._peer_manager.dropped,
            path=self._route.path,
        )

    @property
    def peers(self) -> Sequence[Peer]:
        """The players to whom the server has introduced this client, with `share_inputs`."""
        return self._peer_manager.peers()

    @property
    def confirmed(self) -> View:
        """The last snapshot. An entity that the byte budget deferred is as it last came."""
        if self._is_joining:
            return self._empty_view
        baseline = self._restarts.baseline
        return still(self._context, State(baseline.tick, [each.rows for each in baseline.tables]))

    @property
    def prediction(self) -> str:
        """The mode that was asked for. `stats.prediction` is the one in use."""
        return self._chooser.wanted

    @prediction.setter
    def prediction(self, mode: str) -> None:
        self._chooser.wanted = modes.checked(mode, self._schema)

    @property
    def link(self) -> Link | None:
        """The simulated network that this client's packets cross."""
        return self._connection.carrier.link

    @link.setter
    def link(self, link: Link | None) -> None:
        self._connection.carrier.link = checked_link(link)

    def _check_when_all_is_delivered(self) -> None:
        """The server's last confirmed events get one more view, though their tick never comes."""
        reason = self._connection.reason
        if reason is not None and (reason == CLOSED or not self._events.release_confirmed()):
            raise Disconnected(reason)

    def _report_view(self, reporter: ViewReporter, prediction: Prediction) -> None:
        snapshot = prediction.confirmed.tick
        source = DrawnFrom(
            clock=self._time_sync.tick,
            snapshot=snapshot,
            predicted_tick=prediction.tick,
            past_tick=self._timeline.past_clock.tick,
            mode=prediction.far.name,
            is_divided=prediction.is_divided,
            hints=self._peer_manager.hints.last_changes(snapshot),
        )
        reporter.on_view(source, self._timeline.builder.tables)

    def _follow_restart(self) -> None:
        if self._restarts.switch_world():
            self._game = game = self._restarts.game
            self._predictor.restart(game)
            self._timeline.restart(game.snapshot_rate)
            self._time_sync.set_snapshot_rate(game.snapshot_rate)

    def _receive(self, now: float) -> None:
        payloads = self._connection.receive(now)
        for message in self._connection.messages():
            try:
                self._on_message(message, now)
            except Corrupt:
                self._connection.corrupt += 1
        for arrival, payload in payloads:
            try:
                if snapshot := self._receiver.accept(payload, arrival):
                    self._connection.on_snapshot()
                    self._on_snapshot(snapshot, arrival)
            except Corrupt:
                self._connection.corrupt += 1

    def _on_message(self, message: object, now: float) -> None:
        if isinstance(message, messages.ConfirmedEvent):
            self._events.on_confirmed(message)
        elif isinstance(message, messages.NewCodebook):
            self._receiver.on_codebook(message)
        elif isinstance(message, messages.ValueData):
            self._values.on_data(message)
            if message.transfers:
                self._connection.send_reliable(messages.ValuesReceived(message.transfers))
        elif isinstance(message, messages.ForgetValues):
            self._values.on_forget(message)
        elif isinstance(message, messages.Restart):
            self._restarts.on_restart(message)
        elif isinstance(message, messages.ServerLimits):
            self._chooser.max_future_ticks = message.max_future_ticks
        elif isinstance(message, messages.FairDelay):
            wanted_s = message.rtt_ms / 1000 - self._own_rtt_s
            self._connection.delay_s = max(0.0, min(wanted_s, MAX_FAIR_DELAY_S))
        else:
            self._peer_manager.on_message(message, now)

    def _on_snapshot(self, snapshot: Snapshot, arrival: float) -> None:
        input_history = self._input_sender.input_history
        baseline = self._values.whole_baseline(self._receiver.baseline, snapshot)
        notes = [messages.decode(note) for note in snapshot.notes]
        for note in notes:
            self._events.on_note(note)
        self._restarts.on_snapshot(baseline, snapshot, self._values.withheld_without_position())
        self._timeline.note_arrivals(self._restarts.baseline)
        self._pause = pause_in(self._receiver.baseline.table(ROOT).rows)
        lost_before = arrival - self._time_sync.rtt_s
        input_history.on_acknowledged(snapshot.received, snapshot.consumed, lost_before)
        self._timeline.past_clock.on_snapshot(snapshot.tick, self._time_sync.server_time(arrival))
        self._peer_manager.on_snapshot(snapshot.tick, notes, arrival)
        for note in notes:
            if isinstance(note, messages.TimingReport):
                self._time_sync.on_report(note, snapshot.tick, arrival, input_history.made_at)
                self._own_rtt_s = max(0.0, self._time_sync.last_rtt_s - self._connection.delay_s)
                self._late_inputs = max(self._late_inputs, input_history.settled() - note.on_time)

    def _transmit(self, now: float) -> None:
        wants_future = self._chooser.mode is modes.ServerMode
        options = messages.ClientOptions(future=wants_future, fair=self._fair)
        if options != self._options:
            self._options = options
            self._connection.send_reliable(options)
        self._input_sender.send(now)
        self._peer_manager.update(self._input_sender.input_history, now)
        self._connection.flush(now)


# The rest of Foretick needs the following, but games do not, so they are not methods of `Client`.


def on_welcome(client: Client[Any], welcome: messages.Welcome, share_inputs: bool) -> None:
    client._make_parts(welcome, client.prediction, share_inputs)


def idle(client: Client[Any]) -> None:
    """Does what a client must to stay connected, or to go on joining, and makes no view."""
    if client._is_joining:
        client._joining.poll()
    else:
        keep_alive(client)


def keep_alive(client: Client[Any]) -> bool:
    """Keeps the connection up while nobody calls `update`. Returns whether play can begin."""
    now, time_sync = client._clock.now(), client._time_sync
    client._receive(now)
    client._input_sender.skip()
    client._transmit(now)
    client._connection.check()
    if time_sync.knows_the_time:
        time_sync.advance(now, 0.0, client._receiver.tick)
    if client._restarts.snapshot is None:
        client._follow_restart()
    return time_sync.knows_the_time and client._restarts.snapshot is not None


def amount_loaded(client: Client[Any]) -> int:
    """A number that grows for as long as the world is streaming in."""
    return client._values.stream_bytes + sum(len(t.rows) for t in client._receiver.baseline.tables)


def large_bytes(client: Client[Any]) -> Counter[tuple[str, str]]:
    """The bytes that each large field has taken so far, by the names of its type and itself."""
    return client._values.bytes_by_field.copy()


def mispredicted_fields(client: Client[Any]) -> Counter[tuple[str, str]]:
    """How often each field has been mispredicted so far, by the names of its type and itself."""
    return client._predictor.mispredictions.by_field.copy()


def codebooks(client: Client[Any]) -> list[Codebook | None]:
    """The codebooks that the client's snapshots are decoded with, by slot."""
    return client._receiver.codebooks
