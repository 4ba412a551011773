"""Named sessions: a target, its program, its breakpoints and its timeline."""
