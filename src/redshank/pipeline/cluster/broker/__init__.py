"""What sensors, engines and the learner say to each other through NATS.

    subjects      who may speak where
    wire          one message as bytes, with `arrow` for its rows; neither needs nats-py
    connection    connecting, and setting up the stream

Everything that a sensor says goes into one stream, so all engines hear the same messages in the same order.
"""
