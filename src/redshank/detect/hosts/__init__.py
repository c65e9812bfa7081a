"""Detectors that read system calls.

`sequences` learns each program's runs of calls as it goes, and `trained` judges them by a saved model instead.
`launches` notices a service that starts a program, and `users` a login that strays from its programs and hours.
Their evidence names a host as its log does; `addressing` then finds the address by which the traffic knows it.
"""

from redshank.detect.hosts.launches import Launches
from redshank.detect.hosts.sequences import Sequences
from redshank.detect.hosts.users import Users

HOST_DETECTORS = (Sequences, Launches, Users)
