"""From models to scores, and from scores to verdicts. Nothing here knows a study."""
