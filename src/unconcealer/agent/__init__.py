"""A model with the debugger's tools: the providers, and the loop that they share."""
