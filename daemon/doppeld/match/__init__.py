"""Stage 3: turn the descriptions from ``rank`` into events, for the ``store`` and ``alerts``."""
