"""Parsing of container commands, and insertion of multi-node flags into the launchers that they run."""
