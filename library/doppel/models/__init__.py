"""The networks, one module for each detector and embedder, and the packs that combine them."""
