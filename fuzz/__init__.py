"""Fuzzes Redshank's own parsers: `python -m fuzz TARGET --minutes N`.

A target is a module under `targets`. Its `seeds()` gives sound inputs of up to `LARGEST` bytes, and `check(content)`
may return or raise a RedshankError. Anything else is a finding, as is a hang or a blow-up in memory. A target may also
have `mutate(content, random, edit)`, to change an input that has a structure; `edit` mutates plain bytes.

`__main__` starts `engine` in a process of its own, where atheris is guided by the coverage of Python and of kernels.
"""

TARGETS = ("captures", "packets", "netflow", "messages", "logs", "models")
