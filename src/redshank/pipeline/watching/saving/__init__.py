"""Checkpoints: three files, of which the last is replaced in one step and names the other two.

- `engine`: the detectors, exactly, after the last closed pane. Of use only to the same release and settings.
- `lasting`: the baseline and the evidence at that moment, by name.
- `open`: the rows since then, and our place in the input. Only this is rewritten until another pane closes.

The first two alternate between two slots, so that a crash while they are written leaves the last checkpoint whole.
"""
