"""Gives up root for good, once the sockets are open."""
