"""The rules of `ripper` on system calls."""

from dataclasses import replace

from redshank.learn.traces.judges.predictions import ANY, CallRules
from redshank.learn.traces.model import TraceModel
from redshank.schema.rulebook import Among, Rule, Rulebook

_HOW = (
    "The first rule that matches predicts the call; call_2 is the call two before it. A wrong prediction costs the "
    "rule's weight. Rules without a program are for any program that was not trained on."
)


def read_call_rules(model: TraceModel, blank: Rulebook) -> Rulebook | None:
    if not isinstance(judge := model.judge, CallRules):
        return None
    names, rules = ("(none)", *model.calls), []
    columns = tuple(f"call_{back}" for back in range(judge.windows.shape[1] - 1, 0, -1))
    for program, window, confidence in zip(judge.programs, judge.windows, judge.confidences.tolist(), strict=True):
        whose = [Among("program", (model.programs[program - 1],))] if program else []
        asked = [Among(column, (names[call],)) for column, call in zip(columns, window, strict=False) if call != ANY]
        expected = Among("call", (names[window[-1]],))
        rules.append(Rule((*whose, *asked), blank.benign, weight=round(confidence, 3), then=(expected,)))
    rules.sort(key=lambda rule: not any(each.column == "program" for each in rule.conditions))
    why_not = "they predict a system call from those before it, and a Sigma rule sees one event"
    return replace(blank, rules=tuple(rules), columns=("program", *columns, "call"), how=_HOW, why_not_sigma=why_not)
