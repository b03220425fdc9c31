"""Shares a person's late rewards among the actions that they may have been meant for."""

from collections import deque
from dataclasses import dataclass

from khepera_devrl.transitions import Transition


@dataclass
class _Held:
    transition: Transition
    from_s: float
    credit: float = 0.0


class LateCredit:
    """Holds each transition back until no more reward can come for it.

    A transition's outcome is on show from the middle of its move to the middle of the next. A
    reward is shared by how much of the time that it may refer to each was on show.
    """

    def __init__(self, late_s: tuple[float, float]) -> None:
        self._soonest_s, self._latest_s = late_s
        self._held: deque[_Held] = deque()
        self._heard: deque[tuple[float, float]] = deque()

    def hear(self, reward: float, time_s: float) -> None:
        self._heard.append((time_s, reward))

    def add(self, transition: Transition, midway_s: float) -> list[Transition]:
        """Returns the earlier transitions whose credit is now complete."""
        self._held.append(_Held(transition, midway_s))
        while self._heard and self._heard[0][0] - self._soonest_s <= midway_s:
            self._share(*self._heard.popleft())
        count = sum(held.from_s + self._latest_s <= midway_s for held in self._held) - 1
        return self._release(count)

    def finish(self) -> list[Transition]:
        """Returns all that is held, with the credit that it has so far."""
        while self._heard:
            self._share(*self._heard.popleft())
        return self._release(len(self._held))

    def _share(self, time_s: float, reward: float) -> None:
        first_s, until_s = time_s - self._latest_s, time_s - self._soonest_s
        window_s = until_s - first_s
        for held in reversed(self._held):
            held.credit += reward * max(0.0, until_s - max(held.from_s, first_s)) / window_s
            until_s = min(until_s, held.from_s)

    def _release(self, count: int) -> list[Transition]:
        done = (self._held.popleft() for _ in range(count))
        return [h.transition._replace(reward=h.transition.reward + h.credit) for h in done]
