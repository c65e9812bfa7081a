"""Real attacks, spliced into real benign days: how many does a detector find that knows no attack?

`truth` reads the list of recordings, and `material` sorts them into `days` and `episodes`, which `splicing` joins.
`detectors` and `plain` turn a day into `alarms`, and `trials` does so for every splice. `scoring` counts what was found
at a threshold, and `study` gathers the figures.
"""

from redshank.lab.studies.unknown_attacks.study import UnknownAttacks

STUDY = UnknownAttacks()
