"""The classical methods that the papers compare with."""
