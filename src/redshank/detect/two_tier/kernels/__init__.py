"""The online steps of both tiers. They have a folder, so a cache, of their own."""
