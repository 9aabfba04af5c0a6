"""Watch a deployed threshold over time, and raise an alarm when a requirement breaks."""
