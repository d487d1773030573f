"""Times beliefnet beside its peers. `docs/performance.md` tells how to run it."""
