"""`redshank watch`: the engine of `analyze`, on an input that goes on.

The engine cuts the same panes as in `analyze`, and a pane may stay open for a day. So every two seconds comes a *look*:
a copy of the engine is given the open panes and the open flows, is finished, and is thrown away. A look reports what
`analyze` would if the input ended there. Only closed panes change the real engine, so looks leave no trace in it.

Each stage has a thread, and none waits for a later one unless a bounded queue is full:

    reader -> service (case: engine, looks) -> filer (flows, checkpoints) -> publisher (database)
                                            -> printer (standard output)

A checkpoint is on the disk before the incidents that rest on it are published, and publishing twice changes nothing.
`saving` has the checkpoints, and `bookmark` finds our place in the input again.
"""
