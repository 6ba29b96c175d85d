"""`Shots`: before each step, rebuilds the view of every input that is aimed.

It is done before the step and not when the game asks, as a rebuild runs the game's `step` itself,
and a physics engine could not take one step inside another.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from foretick.model.game import overrides
from foretick.model.player import Player
from foretick.model.records import Entity
from foretick.server.authority import AuthoritativeWorld
from foretick.server.clients import Clients
from foretick.server.log import log
from foretick.server.remote_client import RemoteClient
from foretick.server.replication.index import hides_entities
from foretick.server.shared_prediction import SharedPrediction
from foretick.server.shots.claims import REPEATED_S, Aim, ViewClaims
from foretick.server.shots.history import History
from foretick.server.shots.rebuild import DIVIDING_S, EASING_S, Rebuilder
from foretick.server.shots.scene import Viewer
from foretick.view.view import Drawn, ViewContext
from foretick.world.seen import Visibility
from foretick.world.simulation import Simulation
from foretick.world.spatial.positions import coordinates, position_of
from foretick.world.state import Rows

# Shooters get futures of their own while all rebuilding takes under this share of the steps that
# the furthest of them would take in "server" mode. That may be saved up for this long.
SPARE_SHARE, SAVED_S = 0.6, 0.5
ALONE_S = 3.0  # One who has been the only shooter for this long has nobody to share with.
RESTS_S = 5.0  # After the game has failed in a rebuild, that shooter has none for this long.


class Shooter:
    """What `Shots` keeps for one client."""

    def __init__(self, claims: ViewClaims) -> None:
        self.claims = claims
        self.rebuilder: Rebuilder | None = None  # It is made at the first shot in each world.
        self.rests_until = 0  # the tick before which none is tried
        self.stamp = 0  # of the last aimed input,
        self.first_tick = 0  # the tick in which it first applied,
        self.view: Drawn | None = None  # and its view


class Shots:
    """Lag compensation for one match. A game with nothing aimed has none."""

    def __init__(
        self, authority: AuthoritativeWorld, clients: Clients, max_rewind_ms: float
    ) -> None:
        self.on_rebuilt: list[Callable[[Player, int, Drawn | None], None]] = []  # with the stamp
        self.clamped = 0  # the claims of clients that have left
        self._authority, self._clients = authority, clients
        self._tick_rate = rate = authority.game.tick_rate
        self._cap_ticks = math.floor(max_rewind_ms / 1000 * rate)
        self._kept_ticks = self._cap_ticks + math.ceil(DIVIDING_S * rate)
        self._shooters: dict[RemoteClient, Shooter] = {}
        self._views: dict[Player, Drawn] = {}  # for this tick
        self._fired_at: dict[RemoteClient, int] = {}
        self._spare_steps = 0.0
        self._quiet_until = 0  # the tick before which no more failures are logged
        authority.world.drawn_for = self._views.get
        authority.world.visible_to = self._visible_to

    def begin_world(self, prediction: SharedPrediction) -> None:
        """No shot reaches back past a restart."""
        authority = self._authority
        self.history = History(authority, self._cap_ticks, self._kept_ticks)
        self._prediction = prediction
        self._steps_paid = 0
        self._scratch_world = Simulation(
            authority.game, authority.schema, authority.roster, authority.seed
        )
        for shooter in self._shooters.values():
            shooter.rebuilder = shooter.view = None

    def clamped_claims(self, player: Player | None = None) -> int:
        """How many claims could not be true: one player's, or all that there have been."""
        counts = [s.claims.clamped for r, s in self._shooters.items() if player in (None, r.player)]
        return sum(counts) + (self.clamped if player is None else 0)

    def before_step(self, inputs: Rows) -> None:
        """`inputs` are the clients', in their order."""
        remotes, layout = self._clients.remotes, self._authority.schema.input
        if list(self._shooters) != remotes:
            self._follow_clients()
        self._views.clear()
        for remote, row in zip(remotes, inputs, strict=True):
            if layout.sets_any(row, layout.aimed) and (view := self._view_of(remote)) is not None:
                self._views[remote.player] = view
        self._pay_for_steps()

    def after_snapshots(self) -> None:
        self.history.add(self._authority.state, self._prediction.future)

    def _follow_clients(self) -> None:
        schema, before, self._shooters = self._authority.schema, self._shooters, {}
        for remote in self._clients.remotes:
            shooter = before.pop(remote, None)
            if shooter is None:
                is_peer = partial(self._are_peers, remote.player.id)
                shooter = Shooter(ViewClaims(schema, self._tick_rate, self._kept_ticks, is_peer))
                remote.view_observer = shooter.claims
            self._shooters[remote] = shooter
        self.clamped += sum(shooter.claims.clamped for shooter in before.values())

    def _are_peers(self, one: int, other: int) -> bool:
        sharers = self._clients.peer_broker.sharers
        return one in sharers and sharers.get(other) in sharers[one].pairs

    def _view_of(self, remote: RemoteClient) -> Drawn | None:
        shooter, stamp = self._shooters[remote], remote.input_queue.aimed_stamp
        tick = self._authority.state.tick + 1
        if stamp == shooter.stamp:  # A held input is repeated, since the next has not come.
            is_fresh = tick - shooter.first_tick <= REPEATED_S * self._tick_rate
            return shooter.view if is_fresh else None
        shooter.stamp, shooter.first_tick = stamp, tick
        aim = shooter.claims.aims.get(stamp)
        shooter.view = None if aim is None else self._rebuild(remote, aim, tick)
        for watcher in self.on_rebuilt:
            watcher(remote.player, stamp, shooter.view)
        return shooter.view

    def _rebuild(self, remote: RemoteClient, aim: Aim, tick: int) -> Drawn | None:
        shooter = self._shooters[remote]
        if not (self._cap_ticks and self.history.ticks) or tick < shooter.rests_until:
            return None
        self._fired_at[remote] = tick
        rebuilder = shooter.rebuilder = shooter.rebuilder or self._new_rebuilder(remote)
        floor = max(tick - self._cap_ticks, self.history.oldest)
        try:
            view, is_capped = rebuilder.rebuild(aim, floor, self._method(remote))
        except Exception:
            # Only this shooter rests, or one client could turn compensation off for everyone.
            shooter.rebuilder, shooter.rests_until = None, tick + round(RESTS_S * self._tick_rate)
            if tick >= self._quiet_until:
                log.exception("The game failed while a view was rebuilt, with is_server false.")
                self._quiet_until = shooter.rests_until
            return None
        shooter.claims.clamped += is_capped and not aim.is_clamped
        return view

    def _new_rebuilder(self, remote: RemoteClient) -> Rebuilder:
        authority, claims = self._authority, self._shooters[remote].claims
        context = ViewContext(authority.schema, authority.roster, remote.player)
        viewer = Viewer(remote.player.id, claims.inputs, hides_entities(authority.game))
        return Rebuilder(self.history, claims, context, viewer, self._scratch_world)

    def _method(self, remote: RemoteClient) -> str:
        """Whether this shooter can have a future of their own. The server's costs nothing more."""
        if self.history.at(self.history.newest).servers_future is not None:
            return "shared"
        cost = (EASING_S * self._tick_rate + 1) * remote.lead_ticks
        has_spare = self._spare_steps - self.history.world.steps + self._steps_paid >= cost
        return "own" if has_spare or len(self._fired_at) == 1 else "shared"

    def _pay_for_steps(self) -> None:
        oldest = self._authority.state.tick - ALONE_S * self._tick_rate
        self._fired_at = {each: tick for each, tick in self._fired_at.items() if tick >= oldest}
        earned = SPARE_SHARE * max((each.lead_ticks for each in self._shooters), default=0)
        most, steps = SAVED_S * self._tick_rate * earned, self.history.world.steps
        spare = self._spare_steps + earned - (steps - self._steps_paid)
        self._spare_steps, self._steps_paid = max(-most, min(spare, most)), steps

    def _visible_to(self, player: Player) -> Visibility | None:
        """Which of the present entities a player may see, by the rules of visibility."""
        game, world, schema = self._authority.game, self._authority.world, self._authority.schema
        if not hides_entities(game):
            return None
        eyes: list[tuple[list[float], float]] = []
        if game.view_distance < math.inf:
            viewpoint = game.viewpoint(world, player)
            eyes += [] if viewpoint is None else [(coordinates(viewpoint), game.view_distance)]
            for table in schema.entity_tables:
                names = [field.name for field in schema.tables[table].fields if field.options.sight]
                for entity in self._authority.store.lists[table] if names else ():
                    if entity.owner == player:
                        eyes += [(position_of(entity), getattr(entity, name)) for name in names]
        sent = [each.interest.selection for each in self._shooters if each.player == player]
        has_can_see = overrides(game, "can_see")

        def is_visible(entity: Entity) -> bool:
            if entity.owner == player:
                return True
            table = schema.entity_tables[schema.numbers[type(entity)]]
            layout = schema.tables[table]
            if layout.position and game.view_distance < math.inf:
                place = position_of(entity)
                is_in_range = any(layout.distance(eye, place) <= reach for eye, reach in eyes)
                if not (is_in_range or any(each.has(table, entity.id) for each in sent)):
                    return False
            return not has_can_see or bool(game.can_see(world, player, entity))

        return is_visible
