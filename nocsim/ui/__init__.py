"""What a user meets: the Python names, the command line, plots, reports and notebook views."""
