"""The component around the author's code. It runs in the guest: first during the build, then for each call."""
