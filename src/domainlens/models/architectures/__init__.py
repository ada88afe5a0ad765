"""How each family of models is started, trained, saved and asked for its layers."""
