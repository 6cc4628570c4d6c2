"""Posts, their source formats, their normalised text and the entities that they mention."""
