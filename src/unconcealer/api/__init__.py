"""The debugger as a Python library, and as a pytest fixture."""
