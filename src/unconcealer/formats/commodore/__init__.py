"""Commodore programs and their symbol files."""
