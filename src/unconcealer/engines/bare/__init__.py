"""A core with its memory, and no devices or interrupts. It tries variants by the thousand."""
