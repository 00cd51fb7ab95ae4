"""Work beside a Frigate installation: read its cameras, follow its people, and put names on its events."""
