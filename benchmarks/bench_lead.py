"""Late inputs and the mean lead, beside the best fixed lead chosen in hindsight.

An input counts as late for every tick that the server had to step without its own. The fixed lead
sends on an ideal clock, with the same repeats, over the same link, and has as many late.
"""

import math
import random
from pathlib import Path

from benchmarks import data as recorded
from benchmarks.figures import Figure
from benchmarks.plain import Controls, Plain
from foretick import lab
from foretick.link import Pipe

USES_DATA = True

FRAME_S = 1 / 60
TICK_S = 1 / Plain.tick_rate
SECONDS = 600
SIMULATED = {
    "150 ms ±10, 2% loss": lab.Link(rtt_ms=150, jitter_ms=10, loss=0.02),
    "300 ms ±25, 5% loss": lab.Link(rtt_ms=300, jitter_ms=25, loss=0.05),
}
TRACES = ("starlink_ping_a", "5g_city_drive", "wifi_repeater_fibre")


def run(data: Path | None) -> list[Figure]:
    links = {name: (link, 1.0) for name, link in SIMULATED.items()}
    if data is not None:
        links |= {name: (recorded.links(data)[name], 2.5) for name in TRACES}
    figures = []
    for name, (link, most_late) in links.items():
        late_share, lead_ms = play(link, SECONDS)
        over_ms = lead_ms - best_fixed_lead_ms(link, SECONDS, late_share)
        figures += [
            Figure(f"{name}: late inputs", 100 * late_share, "%", at_most=most_late),
            Figure(f"{name}: mean lead", lead_ms, "ms"),
            Figure(f"{name}: over the best fixed lead", over_ms, "ms", at_most=1000 * TICK_S),
        ]
    return figures


def play(link: lab.Link, seconds: float, seed: int = 1) -> tuple[float, float]:
    """The share of inputs that were late, and the mean lead."""
    match = lab.Match(Plain(), seed=seed)
    client = match.join(link=link)
    input_history = client._input_sender.input_history
    client.update(Controls())
    first_stamp, leads_ms = input_history.stamp, []
    for _ in range(round(seconds / FRAME_S)):
        match.advance(FRAME_S)
        client.update(Controls())
        leads_ms.append(client.stats.lead_ms)
    on_time = input_history.settled() - client.stats.late_inputs
    return 1 - on_time / (input_history.received - first_stamp + 1), sum(leads_ms) / len(leads_ms)


def best_fixed_lead_ms(link: lab.Link, seconds: float, late_share: float) -> float:
    pipe: Pipe[int] = Pipe(link, "up", random.Random(1), 0.0)
    count = round(seconds / TICK_S)
    for number in range(count):
        pipe.put(number, 40, number * TICK_S)
    arrivals = {number: arrival for arrival, number in pipe.take(1e9)}
    soonest, needs = math.inf, []
    for number in reversed(range(count)):  # a later packet repeats the input
        soonest = min(soonest, arrivals.get(number, math.inf))
        needs.append(soonest - number * TICK_S)
    return 1000 * sorted(needs)[min(count - 1, math.floor((1 - late_share) * count))]
