"""Features, encoders and end models."""
