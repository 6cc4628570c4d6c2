"""Sequential audits: certificates of precision, estimates of precision and recall, and gates."""
