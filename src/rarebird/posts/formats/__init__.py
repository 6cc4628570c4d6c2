"""Parsers for the source formats of posts, and the JSON Lines wire format used between services."""

from rarebird.posts.formats.files import read_posts
from rarebird.posts.formats.lines import encode_lines, parse_lines

__all__ = ["encode_lines", "parse_lines", "read_posts"]
