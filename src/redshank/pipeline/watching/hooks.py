"""Where verdicts and responses join a watch that has a store."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

from redshank.detect.engine import Engine
from redshank.pipeline import teaching
from redshank.pipeline.watching.case import Look
from redshank.pipeline.watching.troubles import Troubles
from redshank.schema.settings import Settings
from redshank.store import Store
from redshank.store.publishing import Publication

Lesson: TypeAlias = Callable[[Engine], None]
"""Changes the real engine, such as its `allowances`, between two batches. A look and a checkpoint follow.

Allowances are in no checkpoint, and all else is. So after a restart a lesson may meet an engine that has had it.
"""

Teacher: TypeAlias = Callable[[], Lesson | None]
"""Asked before the first row, and then every two seconds on the publisher's thread, where it may wait for the store."""

Listener: TypeAlias = Callable[[Publication, Look], None]
"""Called within each transaction that publishes a look, so what it stores is stored exactly once. It must be quick.

`look.engine.site` has the home network and the relays.
"""


@dataclass
class Hooks:
    teachers: list[Teacher] = field(default_factory=list)
    listeners: list[Listener] = field(default_factory=list)


def start_hooks(store: Store, origin: str, settings: Settings, troubles: Troubles, stack: ExitStack) -> Hooks:
    """Called once root has been given up. What is put on the stack is closed after the last look is published."""
    return Hooks(
        [partial(teaching.Teacher(store).lesson, settings)],
    )
