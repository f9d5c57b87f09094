"""Send requests to servers: connections, retries, pacing, and the keys that must never be shown."""
