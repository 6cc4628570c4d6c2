"""Find rare events in a stream of posts, from patterns in a spreadsheet."""
