"""The weekly report: what it says, who gets it, and its way to them."""
