"""What a home is set up with: its models, its Library and its enrolled people."""
