"""The transports that serve the tools."""
