"""Questions about a machine and its past, written once over the protocols."""
