"""Stage 2: describe each crop from ``capture`` with its Doppelgänger list and embedding, for ``match``."""
