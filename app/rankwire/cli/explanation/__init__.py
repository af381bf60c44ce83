"""Renders the preview that `rankwire explain` prints."""
