"""The tool catalogue and its dispatcher."""
