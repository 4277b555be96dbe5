"""Turn a diagnosis into words, HTML and SVG."""
