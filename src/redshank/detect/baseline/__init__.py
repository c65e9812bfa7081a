"""Learns what is usual for each host, and reports what is not.

`profiles` counts every host's `metrics` in windows of five minutes, an hour and a day. Each of the `methods` scores a
window before it learns from it. A `watch` stands around each method: it asks the site's budget for the threshold, keeps
alarming windows from being learnt, and lets a lasting change settle. The `detector` joins alarms into episodes, and
`wording` explains them from the flows behind them.
"""
