"""The profile of `episodes`: what benign rows keep to, and the patterns found only in attacks."""

from dataclasses import replace

from redshank.learn.model import Model
from redshank.learn.scorers.profile import PRECURSOR, SUCCESSOR, Pattern, Profile
from redshank.pipeline.rulebooks.lists import conditions_of
from redshank.respond.rules.text import condition_text
from redshank.schema.rulebook import Condition, HeldOut, Rule, Rulebook, Special
from redshank.schema.wording import counted

_NOT_SIGMA = "a profile adds up the weights of the rules that a row breaks, and Sigma has no sums"


def read_profile(model: Model, blank: Rulebook) -> Rulebook | None:
    if not isinstance(profile := model.scorer, Profile):
        return None
    patterns = [*(pattern for group in profile.groups for pattern in group), *profile.suggestions]
    how = (
        "Benign rows keep these rules. A row scores the weight of the heaviest rule that it breaks about each column, "
        f"and up to 1 more where a number is far out. A sum above {model.threshold:.4g} raises an alarm."
    )
    if profile.earlier:
        reach = f"{counted(profile.earlier, 'flow')} and {profile.seconds:g} s"
        how += f" Episodes count as one column, and reach back {reach}."
    rules = tuple(_rule(pattern, model, blank) for pattern in patterns)
    return replace(blank, rules=rules, held_out_rows=profile.held_out, how=how, why_not_sigma=_NOT_SIGMA)


def _rule(pattern: Pattern, model: Model, book: Rulebook) -> Rule:
    given, past = conditions_of(pattern.given, model.encoder), _past(pattern, model, book)
    if pattern.label:
        held = f"{pattern.kept:,} of the {counted(pattern.applied, 'held-out row')} with it are of this class"
        return Rule(past + given, pattern.label, remark=f"a suggested feature, not scored; {held}")
    expected = conditions_of((pattern.expected,) if pattern.expected else (), model.encoder)
    conditions, then = (given, past) if pattern.kind == PRECURSOR else (past + given, expected)
    return Rule(conditions, book.benign, HeldOut(pattern.applied, pattern.kept), weight=pattern.weight, then=then)


def _past(pattern: Pattern, model: Model, book: Rulebook) -> tuple[Condition, ...]:
    if not pattern.earlier:
        return ()
    earlier = conditions_of(pattern.earlier, model.encoder)
    events = ", later ".join(f"({condition_text(each, book)})" for each in earlier)
    when = "just before this flow" if pattern.kind == SUCCESSOR else "before this flow"
    return (Special("host", f"had {events} {when}", _NOT_SIGMA),)
