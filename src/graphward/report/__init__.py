"""Results to HTML and plots."""
