"""Shuts attackers out for a while, with nftables.

`blocker` decides, and records each block and refusal in the store. It asks `protection` who must never be blocked, and
`sight` what the traffic proves. `firewall` hands the standing blocks to `gatekeeper`, a small process that keeps the
privilege which `watch` gives up.
"""
