"""Parsing the rule sheet, and compiling it to labeling functions."""
