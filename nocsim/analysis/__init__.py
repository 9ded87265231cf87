"""What can be known of a scenario without simulating it."""
