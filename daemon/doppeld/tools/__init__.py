"""The work behind the commands that run once and end: scan, calibrate, evaluate, doctor and demo."""
