"""What only a session on firmware has."""
