"""A prompt for people, over the same tools that agents have."""
