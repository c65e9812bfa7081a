"""Fitted detectors of traces, as plain data. Scoring with them needs neither scikit-learn nor PyTorch."""
