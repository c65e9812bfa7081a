from dataclasses import dataclass
from typing import Literal

import pytest

from redshank.learn.contract import Classifier
from redshank.learn.registry import DETECTORS, make_detector
from redshank.learn.search_space import Range, checked_space, default_space
from redshank.learn.settings import Count, Neighbours, Share, Units, checked_settings
from redshank.schema.errors import UsageError


@dataclass(kw_only=True, repr=False, eq=False)
class Future(Classifier):
    """A detector that the search has never heard of."""

    widths: tuple[Units, ...] = (8, 16)
    reach: Neighbours = 100
    kept: Share = 0.8
    shape: Literal["round", "flat"] = "round"
    tied: bool = False
    depth: Count | None = None
    warm_up_epochs: Count = 5
    max_rows: Count = 100
    preset: Literal["none", "large"] = "none"

    def fit_scorer(self, training):
        raise NotImplementedError


def test_the_space_follows_from_annotations_and_defaults():
    assert default_space(Future()) == {
        "widths": [(2, 4), (4, 8), (8, 16), (16, 32), (8,), (8, 16, 16)],
        "reach": [25, 50, 100, 200],
        "kept": [0.5, 0.67, 0.8, 0.89, 0.94],
        "shape": ["round", "flat"],
        "tied": [True, False],
        "depth": [4, 8, 16, 32, None],
    }
    assert "reach" not in default_space(Future(), fixed=["reach"])


@pytest.mark.parametrize("name", DETECTORS)
def test_every_detector_has_a_valid_space_that_holds_its_defaults(name):
    learner = make_detector(name)
    space, defaults = default_space(learner), checked_settings(learner)
    assert space
    assert not space.keys() & {"random_state", "false_alarm_rate", "max_rows", "preset", "epochs", "hidden_attacks"}
    for key, values in space.items():
        assert defaults[key] in values
        assert [checked_settings(make_detector(name, **{key: value}))[key] for value in values] == values


def test_what_is_asked_for_takes_the_type_of_its_setting():
    asked = {"widths": [16, [16, 32], [16]], "reach": Range(1, 9), "depth": Range(2, 4), "kept": Range(0.1, 0.5)}
    assert checked_space(Future(), asked) == {
        "widths": [(16,), (16, 32)],
        "reach": Range(1, 9, whole=True),
        "depth": Range(2, 4, whole=True),
        "kept": Range(0.1, 0.5),
    }


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"raech": [1]}, "did you mean 'reach'"),
        ({"reach": Range(9, 1)}, "must rise"),
        ({"reach": Range(1, 999)}, "ends at 999"),
        ({"shape": Range(1, 2)}, "ends at 1"),
        ({"kept": [float("nan")]}, "finite"),
    ],
)
def test_a_space_that_makes_no_sense_is_refused(asked, cause):
    with pytest.raises(UsageError, match=cause):
        checked_space(Future(), asked)
