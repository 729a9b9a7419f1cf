"""Read a poll table: every question in it, before any is selected."""
