"""Times kernridge beside its peers. Started by scripts/bench."""
