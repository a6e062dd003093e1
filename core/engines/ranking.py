"""Turns a place in an order into a value of the setting with which an engine overrides its sort."""

from typing import NamedTuple


class Ranking(NamedTuple):
    setting: str
    start: int = 0  # The ranks begin one step after this value, or earlier if they would not fit otherwise.
    step: int = 1  # What is added to be drawn one place later.

    def value(self, rank: int, count: int, limits: tuple[float, float]) -> int | None:
        """Returns None if `count` different values do not fit between the limits of the setting."""
        earliest, latest = limits if self.step > 0 else limits[::-1]
        steps_after = int((latest - self.start) // self.step)
        steps_before = int((self.start - earliest) // self.step)
        first = min(1, steps_after - count + 1)
        return None if first < -steps_before else self.start + (first + rank) * self.step
