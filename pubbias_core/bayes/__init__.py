"""Networks of treatments under priors on selection."""
