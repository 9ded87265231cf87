"""The exit statuses of the commands."""

BAD_INPUT, DEADLOCKED, INTERRUPTED = 2, 3, 130
