"""Puts a saved model of system calls in place of the detectors that would learn the same as they go."""

from collections.abc import Sequence
from functools import partial

from redshank.detect.hosts.sequences import Sequences
from redshank.detect.hosts.trained import TrainedTraces
from redshank.detect.hosts.users import Users, restored_habits
from redshank.detect.registry import Factory
from redshank.learn.traces.model import TraceModel
from redshank.schema.errors import FileError, UsageError


def with_trace_model(
    model: TraceModel, origin: object, only: Sequence[str], chosen: list[Factory], host: str | None
) -> list[Factory]:
    """`host` stands in where the training logs named none, as it does for the inputs."""
    judges_calls = Sequences in chosen or "model" in only
    if not (judges_calls or (model.users and Users in chosen)):
        raise UsageError("--only leaves out the model: add the group 'model' or 'hosts', or drop --model")
    detectors = [each for each in chosen if each is not Sequences]
    if model.users and (Users in chosen or "model" in only):
        try:
            saved = restored_habits(model.users, host)
        except ValueError as error:
            raise FileError(origin, f"not a usable model: {error}") from None
        detectors = [*(each for each in detectors if each is not Users), partial(Users, saved=saved)]
    return [*detectors, partial(TrainedTraces, model=model)] if judges_calls else detectors
