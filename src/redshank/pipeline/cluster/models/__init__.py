"""Verdicts flow back as models.

examples    a store's flows, labelled by its verdicts
comparing   whether a new model is no worse than the current one
learner     one round of the two, and the schedule
catalogue   the numbered versions and which is current, as one value
shelf       that value and the model files, on the broker
following   keeps a running process on the current version
"""
