"""MLflow, git revisions and the differences between runs. Nothing here knows a study."""
