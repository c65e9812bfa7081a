"""More than one machine: sensors, engines and the learner on NATS JetStream, and archives on Dask."""
