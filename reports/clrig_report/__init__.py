"""Turns clrig's report model into one self-contained HTML file. It draws; it decides nothing."""
