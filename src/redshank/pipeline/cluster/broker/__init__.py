"""What sensors, engines and the learner say to each other through NATS.

    subjects      who may speak where
    wire          one message as bytes, with `arrow` for its rows; neither needs nats-py
    access        reading a credential; `connection` connects with it, and sets up the stream
    folder        `redshank broker`, with `certificates` and `configuration`
    relay         what an engine does with a heartbeat

Everything that a sensor says goes into one stream, so all engines hear the same messages in the same order.
"""
