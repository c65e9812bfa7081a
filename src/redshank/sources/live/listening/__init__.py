"""NetFlow and IPFIX on UDP. One thread only receives, so that decoding and detecting cost no datagram."""
