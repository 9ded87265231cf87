"""What ten times the input costs."""
