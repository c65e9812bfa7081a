"""What every method is given, and what it gives."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from redshank.detect.baseline.profiles import Profiles


class Window(NamedTuple):
    """Some hosts' figures for one window of time, which may not be over yet."""

    tick: int
    scale: int
    slots: np.ndarray
    values: np.ndarray  # by host and column: the metrics, and then the descriptors if the method asks for them


class Verdict(NamedTuple):
    """By host and column. A score of 1 is worth an incident at a small and quiet site."""

    scores: np.ndarray
    usual: np.ndarray


class Method(ABC):
    scales: ClassVar[tuple[int, ...]] = (0,)
    has_descriptors: ClassVar[bool] = False
    usual_is: ClassVar[str] = "a typical {scale} has {}"

    def __init__(self, name: str, profiles: Profiles) -> None:
        self.name, self.profiles, self.hosts = name, profiles, profiles.hosts

    @property
    def lack(self) -> str | None:
        """What it needed in order to judge anything, and has not had."""
        return None

    @abstractmethod
    def judge(self, window: Window) -> Verdict:
        """Leaves the method as it was."""

    def follow(self, window: Window, trusted: np.ndarray) -> None:
        """A window has ended. The hosts that raised no alarm in it are `trusted`."""
        self.learn(window._replace(slots=window.slots[trusted], values=window.values[trusted]))

    def learn(self, window: Window) -> None:  # noqa: B027
        """From the trusted hosts of a window that has ended."""

    def pass_hour(self) -> None:  # noqa: B027
        """After the hour's windows have been learnt."""

    def start_judging(self) -> None:  # noqa: B027
        """The site's first hours of learning are over."""

    def column(self, name: str, *shape: int) -> np.ndarray:
        return self.hosts.column(f"{self.name} {name}", *shape)

    def shared(self, name: str, *shape: int) -> np.ndarray:
        return self.hosts.shared(f"{self.name} {name}", *shape)


def tempered(ratios: np.ndarray) -> np.ndarray:
    """Past 1 a score grows as a logarithm, which gives it the light tail that the budget assumes."""
    return np.asarray(np.minimum(ratios, 1) + np.log(np.maximum(ratios, 1)))


def blame(scores: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Give each host's one score to the column that deviates most, and less of it to the others."""
    deviations = np.maximum(deviations, 0)
    shares: np.ndarray = deviations / np.maximum(deviations.max(axis=1, keepdims=True), 1e-9)
    return np.asarray(scores[:, None] * shares)
