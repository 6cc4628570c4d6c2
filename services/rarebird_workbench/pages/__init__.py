"""One module per page, each with a `render_page` function."""
