"""The results as JSON, charts and one HTML page."""
