"""Freshness and volume monitors, and the incidents that they open."""
