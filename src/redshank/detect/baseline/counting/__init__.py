"""The kernel that counts flows into host profiles. It has a folder of its own, which keys its cache."""
