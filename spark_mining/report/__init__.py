"""Results made readable: as text, in a notebook, as figures and as one HTML page."""
