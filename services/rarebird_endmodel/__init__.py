"""Trains end models, and runs the final stage of the cascade."""
