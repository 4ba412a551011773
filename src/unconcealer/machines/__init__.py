"""Boards and Commodore models, as data."""
