"""A game for a browser that needs no pygame. It reads the right arrow, and prints what it sees.

While its tab is hidden it walks left, which shows a server both that it is, and that it plays.
`ft.join`'s options are JSON, in `window.options`, or outside a browser in the second argument.
"""

import itertools
import json
import sys
import time

import foretick as ft

js = None
if sys.platform == "emscripten":
    import js

    js.eval("onkeydown = onkeyup = (event) => { window.held = event.type === 'keydown' }")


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


def keys():
    if js is None:
        return Keys()
    return Keys(move=-1 if js.document.hidden else int(getattr(js, "held", False)))


def main():
    options = json.loads(sys.argv[2] if js is None else getattr(js, "options", "{}"))
    with ft.join(Walk, sys.argv[1], **options) as client:
        began = time.perf_counter()
        for frame in itertools.count():
            client.update(keys())
            if frame % 6 == 0 and (walker := client.confirmed.mine(Walker)):
                stats = client.stats
                report = {
                    "x": walker.x,
                    "argv": sys.argv[1:],
                    "player": client.player.id,
                    "account": client.player.account,
                    "walkers": len(client.confirmed.all(Walker)),
                    "frame": frame,
                    "tick": client.confirmed.tick,
                    "status": client.status,
                    "path": stats.path,
                    "rtt_ms": stats.rtt_ms,
                    "lead_ms": stats.lead_ms,
                    "late": stats.late_inputs,
                }
                print(json.dumps(report))
            time.sleep(-(time.perf_counter() - began) % (1 / 60))


if __name__ == "__main__":
    main()
