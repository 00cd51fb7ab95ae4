"""Labelled photos, and the pairs drawn from them."""
