"""The tools that serve every kind of target, a module to a group."""
