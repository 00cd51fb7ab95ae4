"""Stage 1: decode each camera, find and track faces, and choose the crops that go to ``rank``."""
