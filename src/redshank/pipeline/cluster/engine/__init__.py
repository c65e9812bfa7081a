"""`redshank engine`: a watch whose feed is the broker's stream, and which may be one of several.

    tailing      the stream's messages, in order and once each, through any outage
    roster       each sensor's numbering, watermark and clock
    merging      holds rows back until the watermarks have passed them, and lets them go in order of time
    overlap      what two sensors both saw counts once
    feed         all that as a `Feed`
    reporting    silent sensors and wrong clocks, in the engine's health
    service      watch's loop, with evidence passed between shares through the store

The merge reads no clock but the broker's stamps on the messages. So every engine, at any speed and after any restart,
lets the same rows go in the same order, and cuts the same panes. Looks also see the rows that are held back, so waiting
for a slow sensor delays no incident.
"""
