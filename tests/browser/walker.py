"""A game for a browser that needs no pygame. It reads the right arrow, and prints what it sees.

A test can put `ft.join`'s options into the page, as JSON in `window.options`.
"""

import json
import sys
import time

import foretick as ft


class Keys(ft.Input):
    move: int = ft.field(default=0, min=-1, max=1)


class Walker(ft.Entity):
    x: int = 0


class Walk(ft.Game[Keys]):
    entities = (Walker,)

    def join(self, world, player):
        world.spawn(Walker(), owner=player)

    def step(self, world, dt):
        for walker in world.all(Walker):
            walker.x += world.input(walker).move


def main():
    import js

    js.eval("onkeydown = onkeyup = (event) => { window.held = event.type === 'keydown' }")
    options = json.loads(getattr(js, "options", "{}"))
    with ft.join(Walk, sys.argv[1], **options) as client:
        for frame in range(10**9):
            client.update(Keys(move=int(getattr(js, "held", False))))
            if frame % 6 == 0 and (walker := client.confirmed.mine(Walker)):
                stats = client.stats
                report = {
                    "x": walker.x,
                    "argv": sys.argv[1:],
                    "player": client.player.id,
                    "account": client.player.account,
                    "walkers": len(client.confirmed.all(Walker)),
                    "tick": client.confirmed.tick,
                    "status": client.status,
                    "path": stats.path,
                    "rtt_ms": stats.rtt_ms,
                    "lead_ms": stats.lead_ms,
                    "late": stats.late_inputs,
                }
                print(json.dumps(report))
            time.sleep(1 / 60)


if __name__ == "__main__":
    main()
