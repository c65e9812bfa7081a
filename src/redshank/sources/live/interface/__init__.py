"""Packets from a network interface, on Linux. `tap` holds the socket, `filters` its filter and `ring` its buffer."""
