"""The built-in ranks. Each takes what a user's does: the packet, the time, its flow's state."""
