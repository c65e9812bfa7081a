"""From the bytes of a capture to flows and DNS queries. Nothing here passes judgement.

Three kernels run in turn over batches of packets:

1. `framing` finds the packets in pcap or pcapng;
2. `decoding` peels link layers and tunnels, drops mirrored copies, gives fragments their ports, and notes claims;
3. `metering` counts packets into the flow table, reads first payloads, and writes out flows that have ended.

`capture`, `decoder` and `meter` are their Python faces, and `columns` turns the meter's records into tables. Each
layer's parser sees a slice that ends where its packet ends, so the bounds-checked build catches any stray read.
"""
