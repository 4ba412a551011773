"""What was found, laid out for people: as terminal text, HTML and Markdown."""
