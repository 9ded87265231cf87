"""What a node does: it creates packets, sends them, and takes them in."""
