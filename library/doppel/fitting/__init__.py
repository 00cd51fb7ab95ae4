"""Fit an embedder's calibration to labelled photos: for the shipped packs, and for a model that a user adds."""
