"""`redshank sensor`: a feed of `watch`'s, or some files, sent to the broker.

    collector (main thread) -> spool (on the disk) -> courier (its own thread) -> broker

Every numbered message goes through the spool, in the same transaction as our place in the input, and leaves it only
when the broker has stored it. So there is one path, whether the broker is there or not. Heartbeats and interim rows
would be stale by the time that an absent broker returned, and are not spooled.
"""
