"""What only a session on a Commodore has."""
