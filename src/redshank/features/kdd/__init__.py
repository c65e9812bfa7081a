"""The 41 features of KDD Cup 99 and NSL-KDD, derived from flows (Lee and Stolfo 2000).

`connection` gives those that follow from one flow, in the words of `vocabulary`. `windows` counts the flows that
started just before it. Flows arrive as they end, so `stream` holds them back and hands them on as they started.
"""
