"""A run from start to verdict: its phases, timed changes, checkpoints and progress."""
