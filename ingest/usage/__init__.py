"""Reading a provider's or framework's `usage` object."""
