"""The built-in arbiters of `router.priority`. Each is written like a user's: the lowest wins."""
