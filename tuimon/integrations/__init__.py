"""One-line adapters for training frameworks. Each imports its framework, so nothing else imports them."""
