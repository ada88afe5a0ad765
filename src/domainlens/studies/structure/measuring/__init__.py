"""The stages that read this study's checkpoints."""
