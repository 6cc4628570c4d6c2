"""Label matrices, rule analysis, and the label models that combine noisy votes into probabilities."""
