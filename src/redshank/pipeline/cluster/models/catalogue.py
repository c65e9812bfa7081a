"""The published versions. The whole catalogue is replaced in one step, so no reader sees half of a change."""

from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field

from redshank.detect.model_edition import Edition
from redshank.learn.model import Model
from redshank.learn.model_file import load_trained
from redshank.schema.errors import FileError, RedshankError
from redshank.schema.wording import listed, volume

KEPT_VERSIONS = 10
MOST_BYTES = 64_000_000
_Text = Annotated[str, Field(max_length=2000)]


class Alarms(BaseModel, frozen=True):
    """How many of some flows each model raised an alarm on."""

    flows: int
    new: int
    current: int | None
    disputed: int  # by one of the two alone


class Comparison(BaseModel, frozen=True):
    against: int | None  # a version
    since: AwareDatetime  # the held-out flows began after this
    benign: Alarms
    attacks: dict[str, Alarms]  # held out, by kind
    earlier_attacks: dict[str, Alarms]  # which the new model was trained on, so they only show what it has lost


class Version(BaseModel, frozen=True):
    number: int = 0  # given when it is published
    file: _Text = ""
    sha256: _Text
    detector: _Text
    published_at: AwareDatetime
    published_by: _Text
    learnt_until: AwareDatetime  # it was trained on no flow that ended later
    comparison: Comparison | None = None  # if the learner published it
    rolled_back_at: AwareDatetime | None = None


class Round(BaseModel, frozen=True):
    at: AwareDatetime
    outcome: _Text
    comparison: Comparison | None = None


class Catalogue(BaseModel, frozen=True):
    format: Literal[1] = 1
    versions: tuple[Version, ...] = ()  # the oldest first
    current_number: int | None = None
    last_round: Round | None = None

    @property
    def current(self) -> Version | None:
        return next((each for each in self.versions if each.number == self.current_number), None)

    def with_version(self, version: Version) -> "Catalogue":
        number = self.versions[-1].number + 1 if self.versions else 1
        versions = (*self.versions, version.model_copy(update={"number": number}))
        return self.model_copy(update={"versions": versions[-KEPT_VERSIONS:], "current_number": number})

    def rolled_back(self, number: int | None) -> "Catalogue":
        """To that version; or else to the last before the current one that was not rolled back, or to no model."""
        kept = [each.number for each in self.versions]
        if number is None:
            if self.current_number is None:
                raise RedshankError("no model is in use, so there is nothing to roll back")
            earlier = (each for each in self.versions if each.number < (self.current_number or 0))
            number = max((each.number for each in earlier if not each.rolled_back_at), default=None)
        elif number not in kept:
            raise RedshankError(
                f"there is no version {number}; the broker has {listed(kept, most=len(kept)) or 'none'}"
            )
        is_back = (number or 0) < (self.current_number or 0)
        marks = {self.current_number: datetime.now(UTC) if is_back else None, number: None}
        versions = tuple(
            each.model_copy(update={"rolled_back_at": marks.get(each.number, each.rolled_back_at)})
            for each in self.versions
        )
        return self.model_copy(update={"versions": versions, "current_number": number})


def read_version(path: Path, by: str) -> tuple[bytes, Version]:
    """All that is known of its training flows is that they are in the past."""
    try:
        with path.open("rb") as stream:
            content = stream.read(MOST_BYTES + 1)
    except OSError as error:
        raise FileError(path, error.strerror or str(error)) from None
    return content, version_of(content, open_edition(content, str(path)), by, datetime.now(UTC))


def version_of(content: bytes, edition: Edition, by: str, learnt_until: datetime) -> Version:
    return Version(
        sha256=sha256(content).hexdigest(),
        detector=str(edition.model.about.get("detector"))[:100],
        published_at=datetime.now(UTC),
        published_by=by,
        learnt_until=learnt_until,
    )


def open_edition(content: bytes, name: str) -> Edition:
    """Raises `FileError` unless a running process can use this model."""
    if len(content) > MOST_BYTES:
        raise FileError(name, f"a published model takes at most {volume(MOST_BYTES)}")
    if not isinstance(model := load_trained(name, content), Model):
        raise FileError(name, "only a model of flows can be published, and this is a baseline or one of system calls")
    try:
        return Edition(model, sha256(content).hexdigest())
    except ValueError as error:
        raise FileError(name, f"a running process cannot change to this model: {error}") from None
