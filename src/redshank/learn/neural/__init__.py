"""Neural networks: trained with PyTorch by `loop`, and exported by `export` as a graph that scores without it."""
