"""Sends incidents to people and to other tools.

An `Output` in `outputs` is a policy and a channel: `services` for Apprise, `syslog` or `files`. Each has a `Courier`,
which empties its part of the store's outbox on a thread of its own. `messages` words incidents for people.
"""
