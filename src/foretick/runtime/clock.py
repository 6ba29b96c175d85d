"""The real clock."""

import time


class SystemClock:
    """The system's finest clock. Real carriers give their arrival times by it too."""

    now = staticmethod(time.perf_counter)

    def __init__(self) -> None:
        self.epoch = time.time() - self.now()

    def stopwatch(self, entity_steps: int, /) -> float:
        return self.now()
