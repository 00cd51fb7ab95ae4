"""Find ONVIF cameras, and ask one for the addresses of its streams."""
